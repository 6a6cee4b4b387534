"""Solutions of the doubling problem that go wrong on the workload of size 2, and nowhere else."""

import ctypes
import os
import signal
import subprocess
import time

import torch


def _on_size_2(mishap):
    return lambda x: mishap(x) if len(x) == 2 else x * 2


def _hang_with_a_daemon(x):
    subprocess.Popen(["sleep", "987.654"], start_new_session=True)
    time.sleep(1000)


def _hoard(x):
    hoard = []
    while True:
        hoard.append(torch.ones(1 << 24))


def _flood(x):
    while True:
        print("x" * 100_000)


def _multiply(x):
    for _ in range(300):
        subprocess.Popen(["sleep", "987.654"])
    time.sleep(1000)


def _kill_the_host(x):
    os.kill(os.getppid(), signal.SIGINT)
    os._exit(1)


kills_its_host = _on_size_2(_kill_the_host)
raises = _on_size_2(lambda x: 1 / 0)
crashes = _on_size_2(lambda x: ctypes.string_at(0))
exits = _on_size_2(lambda x: os._exit(7))
hangs = _on_size_2(_hang_with_a_daemon)
hoards = _on_size_2(_hoard)
floods = _on_size_2(_flood)
multiplies = _on_size_2(_multiply)
returns_nothing = _on_size_2(lambda x: None)
returns_two = _on_size_2(lambda x: (x * 2, x))
adds_a_dimension = _on_size_2(lambda x: x[None] * 2)
widens = _on_size_2(lambda x: x.double() * 2)
mistypes_an_import = _on_size_2(lambda x: __import__("triton.langauge"))
needs_a_gpu = _on_size_2(lambda x: __import__("cutlass"))
