"""Made-up manifests and bundles, with whatever a test cares about overridden."""

import json
from dataclasses import replace

from kernelyard.catalog.identity import id_of_digest
from kernelyard.manifest import bundle as b
from kernelyard.manifest import kinds

SOURCE = b.SourceEntry(
    slug="lab",
    kind="benchmark",
    name="Test Lab",
    policy={"url": "https://lab.example/", "license": "CC0-1.0", "attribution": "The Test Lab"},
)


def document(manifest):
    return json.loads(manifest.text)


def operation(name="rmsnorm-h64", hidden=64, family="rmsnorm", dtype="bf16", title=None, **spec):
    tensor = {"shape": ["tokens", "hidden"], "dtype": dtype}
    return kinds.OPERATION.create(
        {"name": name, **({"title": title} if title else {})},
        {
            "family": family,
            "axes": {
                "tokens": {"role": "variable", "type": "integer"},
                "hidden": {"role": "constant", "type": "integer", "value": hidden},
            },
            "inputs": [
                {"name": "x", "tensor": tensor},
                {"name": "eps", "scalar": {"dtype": "fp32"}},
            ],
            "outputs": [{"name": "y", "tensor": tensor}],
            "semantics": {"mutation": "none", "determinism": "deterministic"},
            **spec,
        },
    )


OPERATION = operation()


def case(tokens=16, of=OPERATION, **spec):
    tensor = of.spec["inputs"][0]["tensor"]
    shape = [tokens, of.spec["axes"]["hidden"]["value"]]
    return kinds.CASE.create(
        {"name": f"tokens-{tokens}"},
        {
            "operationSpecDigest": of.digest,
            "axes": {"tokens": tokens},
            "tensors": {"x": {"shape": shape, "dtype": tensor["dtype"]}},
            "correctness": {"comparator": "close", "maxAbsoluteError": 0.01},
            **spec,
        },
    )


def suite(sizes=(8, 16, 32), of=OPERATION):
    return kinds.SUITE.create(
        {"name": "suite"},
        {
            "operationSpecDigest": of.digest,
            "cases": [{"externalId": f"case-{n}", "axes": {"tokens": n}} for n in sizes],
            "correctness": {"comparator": "close"},
            "aggregation": {"metric": "latency", "statistic": "geomean"},
        },
    )


def project(name="acme", **spec):
    return kinds.PROJECT.create({"name": name}, {"name": name.title(), **spec})


def implementation(name="plain", of=OPERATION, title=None, **spec):
    return kinds.IMPLEMENTATION.create(
        {"name": name, **({"title": title} if title else {})},
        {
            "projectRevision": {"version": name},
            "operation": {"specDigest": of.digest},
            "callable": {"language": "triton"},
            "support": {"hardwareArchitectures": ["sm_90"], "dtypes": ["bf16"]},
            "licensing": {},
            **spec,
        },
    )


def protocol(version="1", **spec):
    return kinds.PROTOCOL.create(
        {"name": "events"},
        {
            "harness": {"name": "stopwatch", "version": version},
            "measurement": {"timer": "device_events", "primaryStatistic": "median"},
            **spec,
        },
    )


def environment(product="NVIDIA H100", architecture="sm_90", name="box", **software):
    hardware = {"vendor": "nvidia", "product": product, "architecture": architecture}
    return kinds.ENVIRONMENT.create({"name": name}, {"hardware": hardware, "software": software})


CASE, PROTOCOL, ENVIRONMENT = case(), protocol(), environment()


class Lab:
    """Collects runs into a bundle, with everything that they refer to."""

    def __init__(self):
        self.bundle = b.Bundle(sources=[SOURCE])

    def define(self, manifest, **entry):
        if all(one.manifest != manifest for one in self.bundle.operations):
            self.bundle.operations.append(b.OperationEntry(manifest=manifest, **entry))
        return manifest

    def run(
        self,
        nanoseconds,
        *,
        day=1,
        interval=None,
        of=OPERATION,
        workload=None,
        kernel=None,
        owner="acme",
        how=PROTOCOL,
        where=ENVIRONMENT,
        labels=None,
        state=None,
        **spec,
    ):
        """Returns the id that the run will get. `nanoseconds` may be None, for no timing."""
        bundle = self.bundle
        workload = workload or case(of=of)
        kernel = kernel or implementation(f"kernel-{len(bundle.runs)}-{nanoseconds}".lower(), of)
        if nanoseconds is not None:
            latency = {
                "median": nanoseconds,
                **({"confidence95": list(interval)} if interval else {}),
            }
            spec.setdefault("timing", {"primaryStatistic": "median", "latencyNs": latency})
        manifest = kinds.RUN.create(
            {"name": "run", **({"labels": labels} if labels else {})},
            {
                "implementationDigest": kernel.digest,
                "workloadDigest": workload.digest,
                "protocolDigest": how.digest,
                "environmentDigest": where.digest,
                "status": "passed",
                "observedAt": f"2026-03-{day:02}T12:00:00Z",
                **spec,
            },
        )
        self.define(of)
        for entries, entry in (
            (bundle.projects, b.ProjectEntry(manifest=project(owner))),
            (bundle.workloads, b.Entry(manifest=workload)),
            (bundle.implementations, b.ImplementationEntry(manifest=kernel, project_slug=owner)),
        ):
            if entry not in entries:
                entries.append(entry)
        entry = b.RunEntry(manifest=manifest, protocol=how, environment=where, source_slug="lab")
        bundle.runs.append(replace(entry, **(state or {})))
        return bundle.runs[-1].id or id_of_digest(manifest.digest)

    def submission(self):
        """The same, as the document that a user would write."""
        bundle = self.bundle
        return {
            "projects": [document(one.manifest) for one in bundle.projects],
            "operations": [document(one.manifest) for one in bundle.operations],
            "workloads": [document(one.manifest) for one in bundle.workloads],
            "implementations": [
                {"projectSlug": one.project_slug, "manifest": document(one.manifest)}
                for one in bundle.implementations
            ],
            "runs": [
                {
                    "run": document(one.manifest),
                    "protocol": document(one.protocol),
                    "environment": document(one.environment),
                }
                for one in bundle.runs
            ],
        }


def serving_manifests():
    """Model, stack, configuration, workload and run."""
    model = kinds.MODEL.create({"name": "tiny"}, {"model": "Tiny", "tokenizer": {"name": "bpe"}})
    stack = kinds.SERVING_STACK.create(
        {"name": "server"}, {"project": {"name": "Server"}, "revision": {"version": "1"}}
    )
    setup = kinds.SERVING_CONFIGURATION.create({"name": "tp2"}, {"stackDigest": stack.digest})
    load = kinds.SERVING_WORKLOAD.create(
        {"name": "chat"}, {"streaming": True, "loadGeneration": "open_loop"}
    )
    run = kinds.SERVING_RUN.create(
        {"name": "served"},
        {
            "modelDigest": model.digest,
            "configurationDigest": setup.digest,
            "workloadDigest": load.digest,
            "topology": {
                "acceleratorModel": "NVIDIA H100",
                "acceleratorsPerNode": 2,
                "nodeCount": 1,
            },
            "harness": {"name": "loadgen", "version": "5"},
            "qualityPolicy": "exact",
            "status": "valid",
            "measurements": [
                {"metric": "goodput", "unit": "tokens_s", "statistic": "mean", "value": 9.5}
            ],
            "observedAt": "2026-03-01T00:00Z",
        },
    )
    return [model, stack, setup, load, run]
