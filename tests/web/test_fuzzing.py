"""Schemathesis against our own OpenAPI document."""

import subprocess
import sys


def test_no_request_breaks_the_api_or_its_document(api, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    done = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run"),
            f"{api.client.base_url}/api/v1/openapi.json",
            *("--checks", f"{checks},response_schema_conformance"),
            *("--phases", "fuzzing", "--max-examples", "20", "--seed", "1"),
            *("--generation-database", "none", "--exclude-path-regex", "/exports/"),
        ],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
