"""Puts the application together."""

from fastapi import FastAPI

from kernelyard.catalog.database import Catalog
from kernelyard.version import __version__
from kernelyard.web import api, assets, pages, problems
from kernelyard.web.guards import Guards
from kernelyard.web.site import Site


def create_app(catalog: Catalog, *, public_url: str | None = None, sample: bool = False) -> FastAPI:
    """`public_url` is the address that citations use; by default, the one that was asked for."""
    app = FastAPI(
        title="Kernelyard",
        version=__version__,
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # Both viewers load their code from another host.
        redoc_url=None,
    )
    app.state.site = Site(catalog, public_url, sample)
    app.include_router(api.router)
    app.include_router(pages.router)
    app.include_router(assets.router)
    problems.install(app)
    app.add_middleware(Guards)
    return app
