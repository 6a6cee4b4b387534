from dataclasses import replace

import pytest

from kernelyard.catalog.checking import check
from kernelyard.catalog.publishing import publish
from kernelyard.catalog.queries.group_detail import group_detail
from kernelyard.catalog.queries.run_detail import run_detail
from kernelyard.errors import InvalidInputError, UnknownReferenceError
from kernelyard.manifest.bundle import Bundle, OperationEntry
from tests.support import builders as make
from tests.support.exports import lines_of, rows_of

OTHER_ID = "01a006c1-dd5d-76cf-9e44-f49eb6d945d0"
THIRD_ID = OTHER_ID[:-1] + "1"
RETRACTED = {"retracted_at": "2026-04-01T00:00:00.000Z", "retraction": {"reason": "Bad clock"}}


@pytest.fixture
def lab(catalog):
    yield make.Lab()
    with catalog.read() as connection:
        assert check(connection).problems == []


def detail(catalog, reference):
    with catalog.read() as connection:
        return run_detail(connection, reference)


def group_of(catalog, reference):
    with catalog.read() as connection:
        return group_detail(
            connection, run_detail(connection, reference)["cohort"]["comparisonKey"]
        )


def test_publishing_twice_changes_nothing(catalog, lab):
    lab.run(100), lab.run(200)
    assert publish(catalog, lab.bundle).added["runs"] == 2
    before = lines_of(catalog)
    again = publish(catalog, lab.bundle)
    assert (+again.added, again.unchanged["runs"]) == ({}, 2)
    assert lines_of(catalog) == before


def test_the_first_metadata_wins(catalog, lab):
    kernel = make.implementation()
    run = lab.run(100, kernel=kernel, labels={"try": "first"})
    assert lab.run(100, kernel=kernel, labels={"try": "second"}) == run
    assert publish(catalog, lab.bundle).added["runs"] == 1
    assert detail(catalog, run)["labels"] == {"try": "first"}


def test_a_run_keeps_the_environment_metadata_that_came_with_it(catalog, lab):
    runs = [lab.run(100, where=make.environment(name=name)) for name in ("left", "right")]
    publish(catalog, lab.bundle)
    bodies = [detail(catalog, run) for run in runs]
    assert [one["manifest"]["environment"]["metadata"]["name"] for one in bodies] == [
        "left",
        "right",
    ]
    assert bodies[0]["cohort"]["size"] == 2


@pytest.mark.parametrize(
    ("emptied", "message"),
    [
        ("operations", "unknown operation sha256:.*first import its OperationSpec"),
        ("workloads", "unknown workload sha256:.*first import its WorkloadCase or WorkloadSuite"),
        ("implementations", "unknown implementation .*first import its ImplementationRevision"),
        ("projects", "unknown project acme: first import its SoftwareProject"),
    ],
)
def test_a_missing_reference_says_what_to_import_and_stores_nothing(catalog, lab, emptied, message):
    lab.run(100)
    before = lines_of(catalog)
    with pytest.raises(UnknownReferenceError, match=message):
        publish(catalog, replace(lab.bundle, **{emptied: []}))
    assert lines_of(catalog) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocolDigest": make.protocol("2").digest}, "protocolDigest: the run says"),
        ({"environmentDigest": make.environment("X").digest}, "environmentDigest: the run says"),
        ({"state": {"stated_key": make.CASE.digest}}, "comparisonKey: the file says"),
        ({"state": {"id": OTHER_ID}}, "already names a different record"),
        ({"state": {"id": THIRD_ID, "supersedes_id": THIRD_ID}}, "would replace itself"),
    ],
)
def test_a_bad_run_takes_its_whole_publication_with_it(catalog, lab, options, message):
    lab.run(100, state={"id": OTHER_ID})
    bad = make.Lab()
    bad.run(200, **options)
    before = lines_of(catalog)
    with pytest.raises(InvalidInputError, match=message):
        publish(catalog, [lab.bundle, bad.bundle])
    assert lines_of(catalog) == before


def test_a_passed_run_needs_a_figure(catalog, lab):
    lab.run(None)
    with pytest.raises(InvalidInputError, match="a passed run needs a timing or a measurement"):
        publish(catalog, lab.bundle)


def test_an_operation_slug_names_one_digest(catalog, lab):
    publish(catalog, Bundle(operations=[OperationEntry(manifest=make.OPERATION)]))
    with pytest.raises(InvalidInputError, match="slug 'rmsnorm-h64' already names sha256:"):
        publish(catalog, Bundle(operations=[OperationEntry(manifest=make.operation(hidden=65))]))


def test_a_known_run_answers_to_a_second_id(catalog, lab):
    run = lab.run(100)
    publish(catalog, lab.bundle)
    lab.bundle.runs[0].id = OTHER_ID
    assert +publish(catalog, lab.bundle).added == {"id_aliases": 1}
    assert detail(catalog, OTHER_ID)["run"]["id"] == run


def test_a_new_run_reranks_its_group_only(catalog, lab):
    slow, elsewhere = lab.run(200), lab.run(300, workload=make.case(32))
    publish(catalog, lab.bundle)
    fast = lab.run(100, day=2)
    publish(catalog, lab.bundle)
    standings = [detail(catalog, run)["cohort"] for run in (fast, slow, elsewhere)]
    assert [(one["rank"], one["size"], one["timesBest"]) for one in standings] == [
        (1, 2, 1),
        (2, 2, 2),
        (1, 1, 1),
    ]
    assert [step["improvementPct"] for step in group_of(catalog, fast)["history"]] == [50, None]


def test_a_backfilled_run_corrects_the_history_and_removes_no_event(catalog, lab):
    later = lab.run(200, day=5)
    publish(catalog, lab.bundle)
    earlier = lab.run(100, day=1)
    publish(catalog, lab.bundle)
    assert [step["runId"] for step in group_of(catalog, later)["history"]] == [earlier]
    assert {row["runId"] for row in rows_of(lines_of(catalog), "record_events")} == {earlier, later}


def test_a_retraction_arrives_with_a_later_export_and_an_older_one_cannot_undo_it(catalog, lab):
    fast, slow = lab.run(100), lab.run(200)
    publish(catalog, lab.bundle)
    later = replace(lab.bundle, runs=[replace(lab.bundle.runs[0], **RETRACTED)])
    assert publish(catalog, later).updated == {"runs": 1}
    publish(catalog, lab.bundle)
    assert detail(catalog, fast)["cohort"]["ineligibleReasons"] == ["RETRACTED"]
    assert detail(catalog, fast)["lifecycle"]["retracted"]["reason"] == "Bad clock"
    assert detail(catalog, slow)["cohort"]["rank"] == 1


@pytest.mark.parametrize(
    ("state", "reasons"),
    [({}, ["SUPERSEDED"]), (RETRACTED, ["SUPERSEDED"]), ({"published": False}, [])],
)
def test_a_run_is_out_while_a_published_one_supersedes_it(catalog, lab, state, reasons):
    lab.run(150, workload=make.case(32), state={"supersedes_id": OTHER_ID, **state})
    old = lab.run(100, state={"id": OTHER_ID})
    publish(catalog, lab.bundle)
    assert detail(catalog, old)["cohort"]["ineligibleReasons"] == reasons


def test_a_rehearsal_sees_its_own_writes_and_keeps_none(catalog, lab):
    run = lab.run(100)
    before = lines_of(catalog)
    with catalog.rehearsal() as rehearsal:
        publish(rehearsal, lab.bundle)
        assert detail(rehearsal, run)["cohort"]["rank"] == 1
    assert lines_of(catalog) == before


def test_a_supersession_takes_effect_when_the_replaced_run_arrives(catalog, lab):
    lab.run(150, state={"supersedes_id": OTHER_ID})
    publish(catalog, lab.bundle)
    old = lab.run(100, state={"id": OTHER_ID})
    publish(catalog, lab.bundle)
    assert detail(catalog, old)["cohort"]["ineligibleReasons"] == ["SUPERSEDED"]


def test_runs_cannot_replace_each_other_in_a_ring(catalog, lab):
    lab.run(100, state={"id": OTHER_ID, "supersedes_id": THIRD_ID})
    publish(catalog, lab.bundle)
    lab.run(200, state={"id": THIRD_ID, "supersedes_id": OTHER_ID})
    with pytest.raises(InvalidInputError, match="would replace itself"):
        publish(catalog, lab.bundle)


def test_another_project_under_a_known_slug_earns_a_warning(catalog, lab):
    lab.run(100)
    assert publish(catalog, lab.bundle).warnings == []
    lab.bundle.projects[0].manifest = make.project(repository="https://git.example/other")
    [warning] = publish(catalog, lab.bundle).warnings
    assert warning.startswith("the project 'acme' is already 'Acme', with other details")


def test_doubtful_runs_carry_a_caveat(catalog, lab):
    instant, claimed = lab.run(0), lab.run(5, sourceNative={"source": "sol-execbench"})
    publish(catalog, lab.bundle)
    assert "a time of zero or less" in detail(catalog, instant)["caveats"][0]
    assert "was not imported from there. No open licence" in detail(catalog, claimed)["caveats"][0]
