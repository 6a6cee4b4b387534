"""The public export, for download."""

from fastapi import Request, Response
from fastapi.responses import FileResponse, RedirectResponse

from kernelyard.web.api.answers import api_router
from kernelyard.web.guards import API_PREFIX
from kernelyard.web.site import site_of

router = api_router()


@router.get("/exports/catalog.jsonl.zst", status_code=302, response_class=RedirectResponse)
def get_newest_export(request: Request) -> Response:
    """Redirects to the newest export, which is written when it is first asked for."""
    name = site_of(request).exports.newest()
    return RedirectResponse(f"{API_PREFIX}/exports/{name}", 302)


@router.get("/exports/{name}", include_in_schema=False)
def get_export(request: Request, name: str) -> Response:
    return FileResponse(
        site_of(request).exports.path_of(name), media_type="application/zstd", filename=name
    )
