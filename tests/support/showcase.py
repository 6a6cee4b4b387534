"""One catalog with every state that a page can show."""

from types import SimpleNamespace

from kernelyard.catalog.publishing import publish
from kernelyard.sources.sample import sample_bundle
from tests.support import builders as make

HOSTILE = "=<script>alert(1)</script>\"'&}{%|[x](y)\x1b[31m\x00"
DIGEST = "sha256:" + "ab" * 32


def fill(catalog):
    lab, ids = make.Lab(), SimpleNamespace()
    lab.define(make.OPERATION, tags=["model:tiny-8b", "norm"], aliases=["rms_h64"])
    open_kernel = make.implementation(
        "open",
        projectRevision={"repository": "https://git.example/open", "commit": "c" * 40},
        source={"contentDigest": DIGEST, "fileName": "open.py", "sizeBytes": 120},
        buildVariants=[{"name": "pip", "install": {"kind": "pip", "package": "open-kernels"}}],
        licensing={"declared": "mit"},
    )
    logs = {"logs": {"uri": "https://lab.example/log", "digest": DIGEST}}
    ids.best = lab.run(33_500, day=9, interval=(33_000, 34_000), labels={"commit": "abc"})
    ids.tied = lab.run(33_800, day=8, interval=(33_400, 34_200), kernel=open_kernel, evidence=logs)
    ids.third = lab.run(67_000, day=2, owner="rival")
    ids.crowd = [lab.run(70_000 + 1000 * n, day=1, owner="crowd") for n in range(60)]
    ids.failed = lab.run(None, status="compile_error")
    ids.wrong = lab.run(10, status="incorrect_numerical")
    retraction = {"retracted_at": "2026-04-01T00:00:00.000Z", "retraction": {"reason": "Bad clock"}}
    ids.retracted = lab.run(20, state=retraction)
    ids.superseded = lab.run(30)
    ids.successor = lab.run(200_000, state={"supersedes_id": ids.superseded})
    ids.other_protocol = lab.run(1000, how=make.protocol("2"))
    ids.other_hardware = lab.run(9000, where=make.environment("NVIDIA L4", "sm_89"))
    ids.suite = lab.run(40_000, workload=make.suite())
    for tokens in (64, 256, 1024):
        lab.run(2000 * tokens, workload=make.case(tokens), kernel=open_kernel)
        lab.run(2500 * tokens, workload=make.case(tokens), kernel=make.implementation("closed"))

    def rate(value):
        return [{"metric": "throughput", "unit": "tflops", "statistic": "median", "value": value}]

    ids.low_rate = lab.run(None, measurements=rate(400), day=1)
    ids.high_rate = lab.run(None, measurements=rate(800), day=2)

    nasty = lab.define(make.operation("nasty", 32, title=HOSTILE), aliases=[HOSTILE])
    ids.hostile = [
        lab.run(
            500 - 100 * n,
            day=n + 1,
            of=nasty,
            kernel=make.implementation(f"nasty-{n}", nasty, title=HOSTILE),
            owner=f"nasty-{n}",
            where=make.environment(HOSTILE, driver=HOSTILE),
            labels={"note": HOSTILE},
            evidence={"logs": {"uri": "javascript:alert(1)", "digest": DIGEST}},
        )
        for n in range(2)
    ]
    publish(catalog, [sample_bundle(), lab.bundle])
    return ids
