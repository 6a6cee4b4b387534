"""Takes the user's and the machine's names out of a log before it is stored."""

import re
import socket
import sys
import tempfile
from pathlib import Path


def scrubbed(log: str) -> str:
    scratch = rf"(?:{re.escape(tempfile.gettempdir())}/kernelyard-\w+)?/scratch/"
    log = re.sub(rf"{scratch}(?:solution/|problem/)?", "", log)
    log = re.sub(r"(?<![\w/])/[^\s\"']*/(?:site|dist)-packages/", "", log)
    folders = {
        str(Path(__file__).parents[2]): "kernelyard",
        sys.prefix: "<python>",
        sys.base_prefix: "<python>",
        str(Path.home()): "~",
    }
    for folder in sorted(folders, key=len, reverse=True):
        if folder not in ("/", "/usr"):
            log = re.sub(rf"(?<![\w/]){re.escape(folder)}(?![\w.-])", folders[folder], log)
    log = re.sub(r"/(?:home|Users)/[^/\s]+", "~", log)
    host = socket.gethostname()
    return re.sub(rf"\b{re.escape(host)}\b", "<host>", log) if len(host) > 3 else log
