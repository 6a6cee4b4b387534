"""The command as a user runs it: a real process, its output and its exit status."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from kernelyard.catalog.database import Catalog
from kernelyard.catalog.publishing import publish
from tests.support import builders as make
from tests.support.serving import client_of, kernelyard
from tests.support.showcase import fill


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    with Catalog.open(tmp_path_factory.mktemp("cli") / "catalog.db") as catalog:
        ids = fill(catalog)
        with client_of(catalog) as client:
            yield SimpleNamespace(ids=ids, db=catalog.name, client=client)


@pytest.fixture
def bundle(tmp_path):
    lab = make.Lab()
    lab.run(100), lab.run(200)
    (tmp_path / "bundle.json").write_text(json.dumps(lab.submission()))
    return tmp_path / "bundle.json"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "kernelyard", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"sqlalchemy", "pydantic", "fastapi", "rich", "alembic", "httpx"})


def test_import_export_and_check(tmp_path, bundle):
    db, copy, file = tmp_path / "a.db", tmp_path / "b.db", tmp_path / "out.jsonl.zst"
    rehearsed = kernelyard("import", bundle, "--db", db, "--dry-run")
    assert rehearsed.stdout.startswith("Would add 2 runs, 2 implementations, 1 workload")
    assert not db.exists()
    assert (
        json.loads(kernelyard("--db", db, "import", bundle, "--json").stdout)["added"]["runs"] == 2
    )
    again = kernelyard("import", bundle, env={**os.environ, "KERNELYARD_DB": str(db)})
    assert again.stdout.startswith("Added nothing.\nAlready there: 2 runs")
    assert kernelyard("export", file, "--db", db).returncode == 0
    assert kernelyard("import", file, "--db", copy).stdout.startswith("Added 2 runs")
    assert json.loads(kernelyard("check", "--db", copy, "--json").stdout)["ok"] is True
    with Catalog.open(copy) as catalog, catalog.write() as connection:
        connection.exec_driver_sql("UPDATE standings SET rank = 1")
    damaged = kernelyard("check", "--db", copy)
    assert (damaged.returncode, damaged.stdout.endswith(": 1 problem.\n")) == (1, True)


def test_import_from_a_pipe(tmp_path, bundle):
    done = kernelyard("import", "/dev/stdin", "--db", tmp_path / "a.db", input=bundle.read_text())
    assert done.stdout.startswith("Added 2 runs")


def test_digest(tmp_path):
    document, path = make.document(make.PROTOCOL), tmp_path / "protocol.json"
    path.write_text(json.dumps(document))
    assert kernelyard("digest", path).stdout == make.PROTOCOL.digest + "\n"
    document["spec"]["harness"]["version"] = 1
    path.write_text(json.dumps(document))
    done = kernelyard("digest", path)
    assert (done.returncode, done.stdout) == (1, "")
    assert (
        done.stderr
        == f"error: {path}: spec.harness.version: expected text, got 1 (put it in quotes)\n"
    )


def test_json_output_is_the_apis_body(filled):
    ids = filled.ids

    def printed(*arguments):
        return json.loads(kernelyard(*arguments, "--db", filled.db, "--json").stdout)

    run = filled.client.get(f"/api/v1/runs/{ids.best}").json()
    assert printed("show", ids.best[:8]) == printed("show", run["run"]["digest"][:20]) == run
    compared = filled.client.post("/api/v1/compare", json={"runs": [ids.best, ids.third]}).json()
    assert printed("compare", ids.best, ids.third[:13]) == compared
    listed = filled.client.get("/api/v1/runs?limit=3").json()
    assert {**printed("runs", "--limit", 3), "generatedAt": 0} == {**listed, "generatedAt": 0}
    assert [one["id"] for one in printed("runs", "--label", "commit=abc")["runs"]] == [ids.best]


def test_text_output_keeps_control_codes_from_the_terminal(filled):
    for arguments in (
        ["runs", "--limit", 999],
        ["show", filled.ids.hostile[0]],
        ["compare", *filled.ids.hostile],
    ):
        printed = kernelyard(*arguments, "--db", filled.db).stdout
        assert "[x](y)\\x1b[31m\\x00" in printed
        assert "Data: The Test Lab (CC0-1.0)" in printed
        assert "\x1b" not in printed


def test_an_ambiguous_prefix_lists_its_matches(sqlite_catalog):
    lab = make.Lab()
    ids = [lab.run(n, state={"id": f"01a006c1-dd5d-76cf-9e44-00000000000{n}"}) for n in (1, 2)]
    publish(sqlite_catalog, lab.bundle)
    done = kernelyard("show", "01a006c1", "--db", sqlite_catalog.name)
    assert done.returncode == 1
    assert f"is ambiguous: it matches {ids[0]}, {ids[1]}" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["show", "ffffffff"], 1, "error: no run 'ffffffff'"),
        (["import", "missing.yaml", "--dry-run"], 1, "error: missing.yaml: No such file"),
        (["digest", "missing.yaml"], 1, "error: missing.yaml: No such file"),
        (["check", "--db", "missing.db"], 1, "there is no catalog at"),
        (["export", "out.zst", "--db", "missing.db"], 1, "there is no catalog at"),
        (["compare", "one"], 2, "expected 2 to 8 runs"),
        (["runs", "--label", "bare"], 2, "expected KEY=VALUE"),
        (["runs", "--since", "soon"], 2, "--since"),
        (["runs", "--db", ""], 2, "it is empty"),
        (["frobnicate"], 2, "No such command"),
    ],
)
def test_exit_statuses(tmp_path, arguments, status, message):
    done = kernelyard(*arguments, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr
    assert list(tmp_path.iterdir()) == []
