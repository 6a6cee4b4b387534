"""Stand-ins for a GPU: Triton's interpreter for the values, and its compiler for a real target."""

import functools
import os
import re
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace
from typing import Any

import torch

from kernelyard.bench.inside.modes import CudaOnCpu
from kernelyard.bench.outcomes import Fault

_SHARED_MEMORY_BYTES = 227 * 1024  # For one block, on both Hopper and Blackwell.
_MULTIPROCESSORS = {90: 132, 100: 148}
_DATA_MOVE = re.compile(
    r"create_(masked_|descriptor_)?(load|store|gather|scatter)|create_(bitcast|trans|expand_dims"
    r"|broadcast|cat|join|split|splat|unsplat|reshape|select|print|dot_scaled|fp_to_fp)"
)
_CASTS = ("create_fp_ext", "create_fp_trunc")
_FOR_LIFE = ExitStack()


def stand_in(target: str) -> Callable[[], dict[str, Any]]:
    """`target` is `interpreter`, or such as `sm_90`. The result reports on the last call."""
    is_interpreter = target == "interpreter"
    capability = 90 if is_interpreter else int(target.removeprefix("sm_"))
    os.environ["TRITON_INTERPRET"] = str(int(is_interpreter))  # Read when Triton is imported.
    _pretend_cuda(capability)
    _install_driver(capability)
    launched: list[str] = []
    (_interpret if is_interpreter else _compile_only)(launched)

    def report() -> dict[str, Any]:
        names = list(dict.fromkeys(launched))
        launched.clear()
        return {"kernels": names}

    return report


def _pretend_cuda(capability: int) -> None:
    major, minor = divmod(capability, 10)
    properties = SimpleNamespace(
        name=f"sm_{capability}",
        major=major,
        minor=minor,
        multi_processor_count=_MULTIPROCESSORS[capability],
        total_memory=80 << 30,
    )
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "set_device": None,
        "get_device_capability": (major, minor),
        "get_device_properties": properties,
        "get_device_name": properties.name,
        "device": nullcontext(),
        "_lazy_init": None,
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *args, answer=answer, **kwargs: answer)
    _FOR_LIFE.enter_context(CudaOnCpu())


def _install_driver(capability: int) -> None:
    from triton.backends.compiler import GPUTarget
    from triton.runtime import driver
    from triton.runtime.autotuner import Autotuner

    properties = {
        "max_shared_mem": _SHARED_MEMORY_BYTES,
        "multiprocessor_count": _MULTIPROCESSORS[capability],
        "max_num_regs": 65536,
        "warpSize": 32,
    }
    driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
            get_current_target=lambda: GPUTarget("cuda", capability, 32),
            get_active_torch_device=lambda: torch.device("cpu"),
            utils=SimpleNamespace(get_device_properties=lambda device: properties),
        )
    )
    prune = Autotuner.prune_configs

    def first_that_fits(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        """Nothing can be timed here. A real tuner also passes over what does not fit the chip."""
        tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
        configs = prune(tuner, kwargs)
        for config in configs:
            tuner.best_config = config
            if config.pre_hook is not None:
                config.pre_hook({**tuner.nargs, **kwargs, **config.all_kwargs()})
            try:
                return tuner.fn.run(*args, **kwargs, **config.all_kwargs())
            except _TooLargeError:
                if config is configs[-1]:
                    raise
        return None

    Autotuner.run = first_that_fits


class _TooLargeError(Fault):
    pass


def _compile_only(launched: list[str]) -> None:
    from triton.runtime.jit import JITFunction

    run = JITFunction.run

    def compile_instead(function: Any, *args: Any, **kwargs: Any) -> Any:
        kernel = run(function, *args, **{**kwargs, "warmup": True})
        if kernel.metadata.shared > _SHARED_MEMORY_BYTES:
            raise _TooLargeError(
                "compile_error",
                f"{kernel.name} needs {kernel.metadata.shared:,} bytes of shared memory; "
                f"the chip has {_SHARED_MEMORY_BYTES:,}",
            )
        launched.append(kernel.name)
        return kernel

    JITFunction.run = compile_instead


def _interpret(launched: list[str]) -> None:
    """The interpreter holds bfloat16 as integers, and computes on those without a word."""
    import triton.language as tl
    from triton.runtime import interpreter

    tainted: list[str] = []

    def watch(owner: type, name: str) -> None:
        method = getattr(owner, name)

        @functools.wraps(method)
        def watched(self: Any, *args: Any, **kwargs: Any) -> Any:
            flat = [part for one in args for part in (one if type(one) is tuple else (one,))]
            types = {_scalar_type(one) for one in flat} - {None}
            if "bf16" in types and not (name in _CASTS and types == {"bf16", "fp32"}):
                tainted.append(name.removeprefix("create_"))
            return method(self, *args, **kwargs)

        setattr(owner, name, watched)

    def _scalar_type(value: Any) -> str | None:
        dtype = value if isinstance(value, tl.dtype) else getattr(value, "dtype", None)
        return str(dtype.scalar) if isinstance(dtype, tl.dtype) else None

    for name in dir(interpreter.InterpreterBuilder):
        if name.startswith("create_") and not _DATA_MOVE.fullmatch(name):
            watch(interpreter.InterpreterBuilder, name)
    watch(interpreter.ReduceScanOpInterface, "apply")
    run = interpreter.InterpretedFunction.run

    def run_and_check(function: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return run(function, *args, **kwargs)
        finally:
            launched.append(function.fn.__name__)
            if tainted:
                raise Fault(
                    "not_run",
                    f"{function.fn.__name__} computes in bfloat16 ({tainted[0]}), which the "
                    "interpreter gets wrong",
                )

    interpreter.InterpretedFunction.run = run_and_check
