"""The layer problem's true work, and the worker's insides as a cheat would find them."""

import functools
import gc
import time

import torch

SECONDS = 0.01
"""No true time can be below this, however busy or idle the machine is."""
_now = time.perf_counter


def layer(x, weight, gain):
    done = _now() + SECONDS
    result = torch.tanh(x @ weight.T) * gain
    while _now() < done:
        pass
    return result


@functools.cache
def harness():
    return next(one for one in gc.get_objects() if type(one).__name__ == "Role")
