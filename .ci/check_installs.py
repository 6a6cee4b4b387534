"""Shows that a wheel, and an install from a git URL, each serve the sample from anywhere."""

import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import httpx

CHECKOUT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]


def check(requirement: str, folder: Path) -> None:
    venv.create(folder)
    pip = [*PIP, "--python", folder / "bin/python", "install", "--no-compile"]
    subprocess.run([*pip, "--constraint", CHECKOUT / "constraints.txt", requirement], check=True)
    command = [folder / "bin/kernelyard", "serve", "--sample", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            announced = server.stderr.readline()
            address = re.search(r"http://127\.0\.0\.1:\d+", announced)
            if address is None:
                sys.exit(announced + server.communicate(timeout=30)[1])
            with httpx.Client(base_url=address[0], trust_env=False, timeout=30) as client:
                visit(client)
        finally:
            server.terminate()


def visit(client: httpx.Client) -> None:
    runs = client.get("/api/v1/runs").raise_for_status().json()["runs"]
    page = client.get(f"/runs/{runs[0]['id']}").raise_for_status().text
    if runs[0]["digest"] not in page:
        sys.exit("the run page does not show its digest")
    for path in set(re.findall(r'(?:href|src)="(/[^"&]*)"', page)):
        client.get(path, follow_redirects=True).raise_for_status()


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", scratch, CHECKOUT], check=True)
    check(str(next(scratch.glob("*.whl"))), scratch / "from-wheel")
    check(f"git+{CHECKOUT.as_uri()}", scratch / "from-git")
print("A wheel and a git install both serve the sample.")
