"""Fetches a URL to a file, so that no lock is held while the network is slow."""

from collections.abc import Callable
from pathlib import Path

import httpx

from kernelyard import limits
from kernelyard.errors import InvalidInputError
from kernelyard.version import __version__


def download(url: str, target: Path, on_progress: Callable[[int, int | None], None]) -> None:
    """`on_progress` gets the bytes so far, and the total if the server states one."""
    try:
        with (
            httpx.Client(
                follow_redirects=True,
                max_redirects=limits.DOWNLOAD_REDIRECTS,
                timeout=limits.DOWNLOAD_SILENCE_SECONDS,
                headers={"User-Agent": f"kernelyard/{__version__}", "Accept-Encoding": "identity"},
            ) as client,
            client.stream("GET", url) as response,
        ):
            _save(response, target, on_progress)
    except httpx.TimeoutException:
        seconds = limits.DOWNLOAD_SILENCE_SECONDS
        raise InvalidInputError(f"the server was silent for {seconds} s") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise InvalidInputError(f"the download failed: {error}") from None


def _save(
    response: httpx.Response, target: Path, on_progress: Callable[[int, int | None], None]
) -> None:
    if response.status_code != httpx.codes.OK:
        raise InvalidInputError(
            f"the server answered {response.status_code} {response.reason_phrase}"
        )
    if response.headers.get("content-type", "").startswith("text/html"):
        raise InvalidInputError(
            "this is a web page; give the address of the raw file, or of a run's JSON "
            "(…/api/v1/runs/ID)"
        )
    stated = response.headers.get("content-length", "")
    total = int(stated) if stated.isdecimal() else None
    _check_size(total or 0)
    with target.open("wb") as file:
        for piece in response.iter_bytes():
            _check_size(file.tell() + len(piece))
            file.write(piece)
            on_progress(response.num_bytes_downloaded, total)


def _check_size(size: int) -> None:
    if size > limits.DOWNLOAD_BYTES:
        limit = limits.describe_size(limits.DOWNLOAD_BYTES)
        raise InvalidInputError(f"the download is over the limit of {limit}")
