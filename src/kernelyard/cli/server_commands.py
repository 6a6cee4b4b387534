"""The commands that keep running: `serve` and `mcp`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from kernelyard.cli.options import Database, open_catalog
from kernelyard.errors import KernelyardError


def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    sample: Annotated[
        bool, typer.Option("--sample", help="Serve the sample, in a catalog of its own.")
    ] = False,
    public_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The site's address in citations, if behind a proxy."),
    ] = None,
    db: Database = None,
) -> None:
    """Serve the pages and the API."""
    from kernelyard.cli.output import complain
    from kernelyard.web import server
    from kernelyard.web.app import create_app
    from kernelyard.workflows.sample import sample_catalog

    if not host:  # To a socket, an empty host means every interface.
        raise typer.BadParameter("it is empty", param_hint="--host")
    if public_url is not None and not public_url.startswith(("http://", "https://")):
        raise typer.BadParameter(
            "expected an http:// or https:// address", param_hint="--public-url"
        )
    with sample_catalog() if sample else open_catalog(context, db, create=True) as catalog:
        name = "the sample" if sample else catalog.name
        server.serve(
            create_app(catalog, public_url=public_url, sample=sample),
            host,
            port,
            lambda address: complain(f"Serving {name} at {address} (Ctrl-C stops it)"),
        )


def mcp(context: typer.Context, db: Database = None) -> None:
    """Serve MCP tools on standard input and output."""
    if find_spec("mcp") is None:
        raise KernelyardError(
            "MCP needs an extra. In a clone of Kernelyard, run: pip install '.[mcp]'"
        )
    from kernelyard.mcp.server import create_server

    with open_catalog(context, db, create=True) as catalog:
        create_server(catalog).run()
