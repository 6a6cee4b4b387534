"""Runs the application on a socket."""

import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from kernelyard.errors import KernelyardError


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise KernelyardError(
            f"cannot listen on {host} port {port}: {reason}; choose another with --host or --port"
        ) from None
    # Connections inherit this. Without it, a small reply can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(app: FastAPI, host: str, port: int, on_listening: Callable[[str], None]) -> None:
    """`on_listening` gets the address."""
    with listen(host, port) as listener:
        shown = f"[{host}]" if ":" in host else host
        on_listening(f"http://{shown}:{listener.getsockname()[1]}")
        config = uvicorn.Config(app, log_level="warning", access_log=False, server_header=False)
        uvicorn.Server(config).run([listener])
