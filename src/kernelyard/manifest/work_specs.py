"""What is computed: operations, and the cases and suites that bind their axes."""

from typing import Annotated, Literal, NotRequired, cast

from pydantic import AfterValidator

from kernelyard.manifest import fields as f
from kernelyard.manifest.common_specs import Artifact


class Axis(f.Closed):
    """A constant axis needs `value`, and a derived one `expression`."""

    role: Literal["variable", "constant", "derived"]
    type: Literal["integer"]
    value: NotRequired[f.Integer]
    minimum: NotRequired[f.Integer]
    maximum: NotRequired[f.Integer]
    expression: NotRequired[f.Expression]


def _complete_axis(axis: Axis) -> Axis:
    if axis["role"] == "constant" and "value" not in axis:
        raise ValueError("a value, because the role is constant")
    if axis["role"] == "derived" and "expression" not in axis:
        raise ValueError("an expression, because the role is derived")
    return axis


class TensorType(f.Closed):
    shape: f.NonEmpty[f.Dimension]
    dtype: f.Token
    layout: NotRequired[Literal["row_major", "col_major", "contiguous", "strided"]]


class ScalarType(f.Closed):
    dtype: f.Token


class Argument(f.Closed):
    """Exactly one of `tensor` and `scalar`."""

    name: f.Token
    tensor: NotRequired[TensorType]
    scalar: NotRequired[ScalarType]


def _tensor_or_scalar(argument: Argument) -> Argument:
    if ("tensor" in argument) == ("scalar" in argument):
        raise ValueError("exactly one of tensor and scalar")
    return argument


def argument_dtype(argument: Argument) -> str:
    return argument["tensor"]["dtype"] if "tensor" in argument else argument["scalar"]["dtype"]


class Semantics(f.Closed):
    expression: NotRequired[f.Text2000]
    mutation: Literal["none", "in_place", "destination"]
    determinism: Literal["deterministic", "nondeterministic", "unspecified"]


class Reference(f.Closed):
    language: f.Token
    artifact: NotRequired[Artifact]


class OperationSpec(f.Closed):
    """A function's signature and meaning, with sizes left as axes."""

    family: f.Slug
    axes: f.Map[f.Token, Annotated[Axis, AfterValidator(_complete_axis)]]
    inputs: f.NonEmpty[Annotated[Argument, AfterValidator(_tensor_or_scalar)]]
    outputs: f.NonEmpty[Annotated[Argument, AfterValidator(_tensor_or_scalar)]]
    semantics: Semantics
    reference: NotRequired[Reference]


class TensorData(f.Closed):
    generator: f.Token
    seed: NotRequired[f.Count]
    parameters: NotRequired[f.Map[f.Token, f.Number]]
    artifact: NotRequired[Artifact]


class Tensor(f.Closed):
    shape: f.NonEmpty[f.Count]
    dtype: f.Token
    strides: NotRequired[f.List[f.Integer]]
    alignmentBytes: NotRequired[f.PositiveCount]
    data: NotRequired[TensorData]


class Scalar(f.Closed):
    dtype: f.Token
    value: f.Number


class Tolerance(f.Closed):
    comparator: f.Token
    maxAbsoluteError: NotRequired[f.NonNegative]
    maxRelativeError: NotRequired[f.NonNegative]
    requiredMatchedRatio: NotRequired[f.Ratio]
    nanPolicy: NotRequired[Literal["reject", "exact_match", "ignore"]]
    infinityPolicy: NotRequired[Literal["reject", "exact_match", "ignore"]]


class CaseSpec(f.Closed):
    """One call of an operation: every size, input and tolerance."""

    operationSpecDigest: f.Digest
    axes: f.Map[f.Token, f.Integer]
    tensors: f.Map[f.Token, Tensor]
    scalars: NotRequired[f.Map[f.Token, Scalar]]
    correctness: Tolerance


class SuiteCase(f.Closed):
    externalId: f.Text200
    axes: f.Map[f.Token, f.Integer]


class SuiteCorrectness(f.Closed):
    comparator: f.Token
    description: NotRequired[f.Text500]


class Aggregation(f.Closed):
    metric: f.Token
    statistic: f.Token


class SuiteSpec(f.Closed):
    """Several cases with one figure for them all. Their order enters the digest."""

    operationSpecDigest: f.Digest
    cases: f.NonEmpty[SuiteCase]
    correctness: SuiteCorrectness
    aggregation: Aggregation


WorkloadSpec = CaseSpec | SuiteSpec


def as_suite(workload: WorkloadSpec) -> SuiteSpec | None:
    return cast(SuiteSpec, workload) if "cases" in workload else None


def as_case(workload: WorkloadSpec) -> CaseSpec | None:
    return None if "cases" in workload else workload
