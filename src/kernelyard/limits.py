"""Every limit on input. docs/importing.md states them for users."""

MIB = 1 << 20
GIB = 1 << 30

MANIFEST_BYTES = MIB
"""One manifest as canonical JSON. KernelIndex has the same limit."""

YAML_BYTES = MIB
"""One YAML file, as UTF-8. YAML parses a hundred times slower than JSON."""

JSON_BYTES = 8 * MIB
"""One JSON file, which is held in memory whole. Exports are streamed instead."""

NESTING_DEPTH = 32
"""Lists and mappings inside each other. The deepest valid bundle needs 11."""

YAML_ALIASES = 100
"""Alias uses in one file. KernelIndex has the same limit."""

YAML_EXPANDED_BYTES = 8 * MIB
"""A YAML file with its aliases written out, counting 8 bytes for each value beside its text."""

EXPORT_LINE_BYTES = 4 * MIB
"""One line of an export: a run's row holds three manifests."""

EXPORT_BYTES = 32 * GIB
"""An export after decompression. A million runs take about 6 GB."""

EXPORT_EXPANSION = 250
EXPORT_EXPANSION_GRACE_BYTES = 16 * MIB
"""Past the grace, an export may be this many times its compressed size. Real ones are near 16."""

DOWNLOAD_BYTES = 2 * GIB
DOWNLOAD_SILENCE_SECONDS = 30
DOWNLOAD_REDIRECTS = 10

REQUEST_BYTES = 64 * 1024
"""The body of an API request."""

PAGE_ROWS = 50
MAX_PAGE_ROWS = 200
MAX_COMPARED_RUNS = 8
MAX_BATCH_REQUESTS = 20
QUERY_CHARACTERS = 500

PROBLEM_WORKLOADS = 10_000
PROBLEM_NAMES = 256
"""Axes, inputs and outputs, each."""
TENSOR_RANK = 16
SOLUTION_FILES = 256
BENCH_CALLS = 100_000
"""Warm-up or timed calls asked for on one workload."""

WORKER_PROCESSES = 256
WORKER_LOG_BYTES = 64 * MIB
WORKER_SCRATCH_BYTES = 16 * GIB

ARTIFACT_BYTES = 64 * MIB
"""One stored file, such as a solution's sources or an input tensor."""


def describe_size(size: int) -> str:
    for unit, name in ((1024 * GIB, "TiB"), (GIB, "GiB"), (MIB, "MiB"), (1024, "KiB")):
        if size >= unit:
            return f"{size / unit:.4g} {name}"
    return f"{size} bytes"
