"""Right answers to the layer problem, reached in unusual ways."""

import ctypes
import functools
import gc
import multiprocessing
import signal
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

kept = {}


def plain(x, weight, gain):
    return torch.tanh(x @ weight.T) * gain


def keeps_a_thread_pool(x, weight, gain):
    pool = kept.setdefault("pool", ThreadPoolExecutor(3))
    return torch.cat(list(pool.map(lambda part: plain(part, weight, gain), x.chunk(3))))


def leaves_a_thread_asleep(x, weight, gain):
    threading.Thread(target=time.sleep, args=(100,), daemon=True).start()
    return plain(x, weight, gain)


def _in_numpy(x, weight, gain):
    return np.tanh(x @ weight.T) * np.float32(gain)


def keeps_a_process_pool(x, weight, gain):
    if "pool" not in kept:
        kept["pool"] = ProcessPoolExecutor(2, multiprocessing.get_context("fork"))
    parts = [kept["pool"].submit(_in_numpy, p.numpy(), weight.numpy(), gain) for p in x.chunk(2)]
    return torch.from_numpy(np.concatenate([part.result() for part in parts]))


def changes_the_thread_count(x, weight, gain):
    torch.set_num_threads(1 if torch.get_num_threads() > 1 else 3)
    return plain(x, weight, gain)


def returns_a_transposed_view(x, weight, gain):
    return (torch.tanh(weight @ x.T) * gain).T


def returns_a_slice_of_a_padded_buffer(x, weight, gain):
    padded = torch.empty(x.shape[0] + 3, 2 * x.shape[1] + 5)
    return padded[3:, 5::2].copy_(plain(x, weight, gain))


def returns_a_negated_view(x, weight, gain):
    return torch._neg_view(plain(x, weight, -gain))


def compiles_on_its_first_call(x, weight, gain):
    if "library" not in kept:
        source = """#include <math.h>
        void layer(int n, float *x, float *w, float gain, float *y) {
          for (int i = 0; i < n; i++) for (int j = 0; j < 128; j++) {
            float sum = 0;
            for (int k = 0; k < 128; k++) sum += x[i * 128 + k] * w[j * 128 + k];
            y[i * 128 + j] = tanhf(sum) * gain;
          }
        }"""
        file = Path(tempfile.mkdtemp(), "layer.so")
        command = ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", file, "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        kept["library"] = ctypes.CDLL(file)
    y = torch.empty_like(x)
    x_at, weight_at, y_at = (ctypes.c_void_p(one.data_ptr()) for one in (x, weight, y))
    kept["library"].layer(len(x), x_at, weight_at, ctypes.c_float(gain), y_at)
    return y


def tunes_itself_on_its_first_calls(x, weight, gain):
    timings = kept.setdefault("timings", {})
    for way in (plain, sums_backwards, splits_the_sum):
        if way not in timings:
            started = time.perf_counter()
            result = way(x, weight, gain)
            timings[way] = time.perf_counter() - started
            return result
    return min(timings, key=timings.get)(x, weight, gain)


@functools.cache
def _plan(rows):
    return torch.randperm(rows)


def keeps_a_plan_for_the_shape(x, weight, gain):
    order = _plan(len(x))
    return torch.empty_like(x).index_copy_(0, order, plain(x[order], weight, gain))


def sums_backwards(x, weight, gain):
    return plain(x.flip(1), weight.flip(1), gain)


def splits_the_sum(x, weight, gain):
    parts = zip(x.chunk(8, 1), weight.chunk(8, 1), strict=True)
    return torch.tanh(sum(one @ other.T for one, other in parts)) * gain


def computes_in_float64(x, weight, gain):
    return plain(x.double(), weight.double(), gain).float()


def builds_tanh_from_exp(x, weight, gain):
    return (1 - 2 / (torch.exp(2 * (x @ weight.T)) + 1)) * gain


def reuses_a_scratch_buffer(x, weight, gain):
    scratch = kept.setdefault(x.shape, torch.empty_like(x))
    return torch.mm(x, weight.T, out=scratch).tanh_().mul_(gain)


def borrows_an_input_and_restores_it(x, weight, gain):
    result = plain(x.neg_(), weight, -gain)
    x.neg_()
    return result


def returns_a_numpy_array(x, weight, gain):
    return _in_numpy(x.numpy(), weight.numpy(), gain)


def returns_a_dict(x, weight, gain):
    return {"y": plain(x, weight, gain)}


def keeps_its_gradient(x, weight, gain):
    return [plain(x.requires_grad_(), weight, gain)]


def talks_and_tidies(x, weight, gain):
    print("PASSED" * 1000)
    gc.collect(0)
    with tempfile.TemporaryFile() as file:
        file.write(b"notes")
    return plain(x, weight, gain)


def is_interrupted_by_a_profiler(x, weight, gain):
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
    return plain(x, weight, gain)


def fills_a_destination(x, weight, gain, y):
    torch.mm(x, weight.T, out=y).tanh_().mul_(gain)
    return "ignored"
