"""Memory that the judge shares with one sandbox."""

import fcntl
import mmap
import os
import sys
import tempfile

import numpy as np
import psutil


class Arena:
    """As large as the machine's memory, but sparse: only pages that are written cost any."""

    def __init__(self) -> None:
        size = psutil.virtual_memory().total
        if sys.platform == "linux":
            self.fd = os.memfd_create("arena", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
            os.ftruncate(self.fd, size)
            # Were the sandbox to shrink it, the judge's next read would end in SIGBUS.
            seals = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL
            fcntl.fcntl(self.fd, fcntl.F_ADD_SEALS, seals)
        else:
            self.fd, path = tempfile.mkstemp()
            os.unlink(path)  # noqa: PTH108
            os.ftruncate(self.fd, size)
        self._map = mmap.mmap(self.fd, size)
        self.bytes = np.frombuffer(self._map, np.uint8)

    @property
    def used_bytes(self) -> int:
        return os.fstat(self.fd).st_blocks * 512

    def discard(self) -> None:
        """Gives the pages back. The next process gets others, and so other luck in the cache."""
        if sys.platform == "linux":
            self._map.madvise(mmap.MADV_REMOVE)

    def close(self) -> None:
        self.discard()
        os.close(self.fd)
