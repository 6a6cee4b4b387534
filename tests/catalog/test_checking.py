import pytest

from kernelyard.catalog.checking import check
from kernelyard.catalog.publishing import publish
from tests.support import builders as make
from tests.support.showcase import fill


def test_a_sound_catalog_has_no_problems(catalog):
    fill(catalog)
    with catalog.read() as connection:
        findings = check(connection)
    assert findings.problems == []
    assert findings.checked["runs"] > 80


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("UPDATE runs SET manifest = replace(manifest, ':100}', ':10}')", "digest is 'sha256:"),
        ("UPDATE runs SET manifest = manifest || ' '", "not in canonical form"),
        ("UPDATE runs SET manifest = '{'", "is damaged"),
        ("UPDATE environments SET manifest = '[]'", "is damaged"),
        ("UPDATE runs SET value = 1", "value is 1.0, but its manifests give"),
        ("UPDATE runs SET raw_evidence = true", "raw_evidence is True"),
        ("UPDATE runs SET superseded_by_pk = 1", "superseded mark"),
        ("UPDATE comparison_groups SET key = 'x'", "group_key is 'x'"),
        ("UPDATE workloads SET correctness_key = 'x'", "correctness_key is 'x'"),
        ("UPDATE implementations SET license_concluded = 'MIT'", "license_concluded is 'MIT'"),
        ("UPDATE standings SET rank = 1", "standings differs"),
        ("UPDATE group_summaries SET ranked_count = 9", "group_summaries differs"),
        ("DELETE FROM record_history", "record_history differs"),
        ("DELETE FROM record_events", "has no event"),
        ("DELETE FROM run_labels", "labels differ"),
    ],
)
def test_damage_is_found(sqlite_catalog, damage, message):
    lab = make.Lab()
    lab.run(100, labels={"commit": "abc"}), lab.run(200)
    publish(sqlite_catalog, lab.bundle)
    with sqlite_catalog.write() as connection:
        connection.exec_driver_sql(damage)
    with sqlite_catalog.read() as connection:
        assert message in "\n".join(check(connection).problems)
