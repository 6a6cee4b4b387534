"""Keys that say which runs may be ranked together. They equal KernelIndex's, bit for bit."""

from kernelyard.manifest.canonical import digest_json
from kernelyard.manifest.run_specs import RunSpec
from kernelyard.manifest.serving_specs import ModelSpec, ServingRunSpec, ServingWorkloadSpec
from kernelyard.manifest.work_specs import WorkloadSpec
from kernelyard.policy.primary import Primary


def correctness_key(workload: WorkloadSpec) -> str:
    return digest_json({"correctness": workload["correctness"]})


def metric_key(primary: Primary | None) -> str:
    return "none" if primary is None else f"{primary.metric}:{primary.statistic}:{primary.unit}"


def comparison_key(
    run: RunSpec, primary: Primary | None, *, operation_digest: str, correctness: str
) -> str:
    """`operation_digest` and `correctness` are the workload's, never the implementation's."""
    return digest_json(
        {
            "v": 1,
            "operation": operation_digest,
            "workload": run["workloadDigest"],
            "protocol": run["protocolDigest"],
            "environment": run["environmentDigest"],
            "correctness": correctness,
            "metric": metric_key(primary),
        }
    )


def serving_protocol_key(run: ServingRunSpec, workload: ServingWorkloadSpec) -> str:
    return "/".join(
        (
            run["harness"]["name"],
            run["harness"]["version"],
            run.get("placement", "unspecified"),
            "streaming" if workload["streaming"] else "non_streaming",
            workload["loadGeneration"],
        )
    )


def serving_metric_set_key(run: ServingRunSpec) -> str:
    return ",".join(sorted({f"{row['metric']}·{row['statistic']}" for row in run["measurements"]}))


def serving_cohort_key(run: ServingRunSpec, model: ModelSpec, workload: ServingWorkloadSpec) -> str:
    topology = run["topology"]
    topology_parts = (
        topology.get("acceleratorVendor", "unknown"),
        topology["acceleratorModel"],
        f"{topology['acceleratorsPerNode']}x{topology['nodeCount']}",
        topology.get("interconnect", "unspecified"),
    )
    return digest_json(
        {
            "modelDigest": run["modelDigest"],
            "workloadDigest": run["workloadDigest"],
            "qualityPolicy": run["qualityPolicy"],
            "tokenizer": model.get("tokenizer", {}).get("name"),
            "protocolKey": serving_protocol_key(run, workload),
            "topologyKey": "/".join(topology_parts),
            "metricSetKey": serving_metric_set_key(run),
        }
    )
