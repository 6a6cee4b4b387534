"""Real answers against KernelIndex's contract, and against our own."""

import json
import random

import pytest
from jsonschema import Draft202012Validator


@pytest.fixture(scope="module")
def conforms(shared, real_site):
    theirs = json.loads((shared / "kernelindex/openapi.json").read_text())
    ours = real_site.get("/api/v1/openapi.json").json()

    def validate(route, response, *, tolerated=()):
        method, status = response.request.method.lower(), str(response.status_code)
        content = theirs["paths"][route][method]["responses"][status]["content"]
        errors = Draft202012Validator(next(iter(content.values()))["schema"]).iter_errors(
            response.json()
        )
        assert [
            (one.json_path, one.message[:200]) for one in errors if one.json_path not in tolerated
        ] == []
        if status == "200":
            [path] = (
                one for one in ours["paths"] if one.split("{")[0] == "/api/v1" + route.split("{")[0]
            )
            schema = ours["paths"][path][method]["responses"][status]["content"][
                "application/json"
            ]["schema"]
            Draft202012Validator({**schema, "components": ours["components"]}).validate(
                response.json()
            )
        return response.json()

    return validate


@pytest.mark.parametrize("source", ["sol-execbench", "gpumode-kernelbot", "flashinfer-bench"])
def test_runs_and_comparisons(real_site, conforms, source):
    runs = conforms(
        "/runs", real_site.get("/api/v1/runs", params={"source": source, "limit": 200})
    )["runs"]
    for run in random.Random(1).sample(runs, 15):
        body = conforms("/runs/{idOrDigest}", real_site.get(f"/api/v1/runs/{run['digest']}"))
        for other in (body["cohort"]["headRunId"], runs[0]["id"]):
            conforms(
                "/compare", real_site.post("/api/v1/compare", json={"runs": [run["id"], other]})
            )


def test_a_failed_run_departs_from_the_contract_only_by_having_no_figure(real_site, conforms):
    [run] = conforms("/runs", real_site.get("/api/v1/runs?status=runtime_error&limit=1"))["runs"]
    response = real_site.get(f"/api/v1/runs/{run['id']}")
    assert conforms("/runs/{idOrDigest}", response, tolerated=["$.primary"])["primary"] is None


def test_errors(real_site, conforms):
    assert conforms("/runs/{idOrDigest}", real_site.get("/api/v1/runs/none"))["status"] == 404
    assert conforms("/runs", real_site.get("/api/v1/runs?cursor=x"))["status"] == 400
