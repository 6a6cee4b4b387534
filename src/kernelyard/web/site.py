"""What a request handler needs to know about the site that it serves."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from starlette.requests import Request

from kernelyard.catalog.database import Catalog, Snapshot
from kernelyard.workflows.export_shelf import ExportShelf


@dataclass(frozen=True)
class Site:
    catalog: Catalog
    exports: ExportShelf
    public_url: str | None
    is_sample: bool


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def reading(request: Request) -> AbstractContextManager[Snapshot]:
    return site_of(request).catalog.read()


def absolute_url(request: Request, path: str) -> str:
    return (site_of(request).public_url or str(request.base_url)).rstrip("/") + path
