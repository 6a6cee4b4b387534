import json
import subprocess
import sys

import pytest

import kernelyard
from tests.support import builders as make
from tests.support.serving import kernelyard as command


@pytest.fixture
def bundle(tmp_path):
    lab = make.Lab()
    lab.run(33_500)
    lab.run(33_800)
    path = tmp_path / "bundle.json"
    path.write_text(json.dumps(lab.submission()))
    return path


def test_import_search_and_compare(bundle, tmp_path):
    with kernelyard.open_catalog(tmp_path / "catalog.db") as catalog:
        assert catalog.import_files(bundle)["added"]["runs"] == 2
        body = catalog.search("rmsnorm H100 [16,64]")
        first, second = (row["runId"] for row in body["groups"]["exact"])
        assert catalog.run(second[:8])["cohort"]["rank"] == 2
        assert catalog.compare(first, second)["comparable"]
        with pytest.raises(kernelyard.NotFoundError):
            catalog.run("0000")

    words = ["search", "rmsnorm", "H100", "[16,64]", "--db", tmp_path / "catalog.db"]
    assert json.loads(command(*words, "--json").stdout)["groups"] == body["groups"]
    text = command(*words).stdout
    assert text.index("33.5 µs") < text.index("33.8 µs")


def test_a_refused_file_raises_and_the_others_go_in(bundle, tmp_path):
    with kernelyard.open_catalog(tmp_path / "catalog.db") as catalog:
        with pytest.raises(kernelyard.InvalidInputError, match=r"absent\.json"):
            catalog.import_files(tmp_path / "absent.json", bundle)
        assert len(catalog.search("rmsnorm")["groups"]["exact"]) == 2


def test_a_missing_catalog_need_not_be_created(tmp_path):
    with pytest.raises(kernelyard.StorageError, match="no catalog"):
        kernelyard.open_catalog(tmp_path / "catalog.db", create=False)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, kernelyard; sys.exit(bool({'sqlalchemy', 'pydantic'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
