"""Puts the application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter

from kernelyard.catalog.database import Catalog
from kernelyard.version import __version__
from kernelyard.web import api, assets, pages, problems
from kernelyard.web.api.answers import PROBLEM_SCHEMA
from kernelyard.web.guards import API_PREFIX, Guards
from kernelyard.web.site import Site
from kernelyard.workflows.export_shelf import ExportShelf


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"][PROBLEM_SCHEMA] = TypeAdapter(
            problems.Problem
        ).json_schema()
        return document


def create_app(catalog: Catalog, *, public_url: str | None = None, sample: bool = False) -> FastAPI:
    """`public_url` is the address that citations use; by default, the one that was asked for."""
    site = Site(catalog, ExportShelf(catalog), public_url, sample)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        site.exports.close()

    app = _Application(
        title="Kernelyard",
        version=__version__,
        routes=[*api.ROUTES, *pages.ROUTES, *assets.router.routes],
        lifespan=lifespan,
        openapi_url=f"{API_PREFIX}/openapi.json",
        docs_url=None,  # Both viewers load their code from another host.
        redoc_url=None,
    )
    app.state.site = site
    problems.install(app)
    app.add_middleware(Guards)
    return app
