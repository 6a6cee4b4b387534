"""Whole-model serving results: model, stack, configuration, load and run."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field

from kernelyard.manifest import fields as f
from kernelyard.manifest.common_specs import Measurement


class ModelRepository(f.Closed):
    host: Literal["huggingface", "github", "other"]
    id: f.Text200
    revision: NotRequired[f.Text100]


class Tokenizer(f.Closed, total=False):
    name: f.Text200
    revision: f.Text100
    digest: f.Digest


class ModelSpec(f.Closed):
    """One revision of a served model."""

    model: f.Text200
    repository: NotRequired[ModelRepository]
    tokenizer: NotRequired[Tokenizer]
    architecture: NotRequired[f.Text100]
    parameterCount: NotRequired[f.PositiveCount]
    contextLength: NotRequired[f.PositiveCount]
    modality: NotRequired[f.Token]
    license: NotRequired[f.Text200]


class StackProject(f.Closed):
    name: f.Text200
    repository: NotRequired[f.HttpsUrl]


class StackRevision(f.Closed, total=False):
    version: f.Text120
    commit: f.Commit
    containerDigest: f.Digest


class StackSpec(f.Closed):
    """One revision of serving software."""

    project: StackProject
    revision: StackRevision
    backends: NotRequired[Annotated[f.List[f.Token], Field(max_length=8)]]
    apiProtocol: NotRequired[f.Token]
    license: NotRequired[f.Text200]


class Parallelism(f.Closed, total=False):
    tensor: f.PositiveCount
    pipeline: f.PositiveCount
    data: f.PositiveCount
    expert: f.PositiveCount
    context: f.PositiveCount


class KvCache(f.Closed, total=False):
    dtype: f.Token
    capacityTokens: f.PositiveCount


class BatchLimits(f.Closed, total=False):
    maxSequenceLength: f.PositiveCount
    maxBatchSize: f.PositiveCount
    maxNumTokens: f.PositiveCount


class Speculation(f.Closed):
    method: f.Token
    draftModel: NotRequired[f.Text200]


class ConfigurationSpec(f.Closed):
    """How a serving stack was set up."""

    stackDigest: f.Digest
    dtype: NotRequired[f.Token]
    quantization: NotRequired[f.Token]
    attentionBackend: NotRequired[f.Token]
    parallelism: NotRequired[Parallelism]
    kvCache: NotRequired[KvCache]
    limits: NotRequired[BatchLimits]
    speculative: NotRequired[Speculation]
    options: NotRequired[f.Map[f.Token, f.Text500]]


class Dataset(f.Closed):
    name: f.Text200
    digest: NotRequired[f.Digest]


class TokenDistribution(f.Closed):
    distribution: f.Token
    mean: NotRequired[f.Positive]
    maximum: NotRequired[f.PositiveCount]
    artifactDigest: NotRequired[f.Digest]


class TokenCounts(f.Closed, total=False):
    prompt: TokenDistribution
    output: TokenDistribution


class Objective(f.Closed):
    metric: f.Token
    statistic: f.Token
    unit: f.Token
    operator: Literal["<=", "<"]
    value: f.Positive


class Sampling(f.Closed, total=False):
    temperature: f.Number
    seeded: bool


class ServingWorkloadSpec(f.Closed):
    """The requests that a server was given."""

    streaming: bool
    loadGeneration: Literal["open_loop", "closed_loop", "offline"]
    dataset: NotRequired[Dataset]
    tokens: NotRequired[TokenCounts]
    arrival: NotRequired[f.Token]
    requestRatePerSecond: NotRequired[f.Positive]
    slo: NotRequired[Annotated[f.List[Objective], Field(max_length=8)]]
    sampling: NotRequired[Sampling]
    durationSeconds: NotRequired[f.PositiveCount]
    requestCount: NotRequired[f.PositiveCount]


class Topology(f.Closed):
    acceleratorVendor: NotRequired[f.Token]
    acceleratorModel: f.Text200
    acceleratorsPerNode: f.PositiveCount
    nodeCount: f.PositiveCount
    interconnect: NotRequired[f.Text200]


class LoadGenerator(f.Closed):
    name: f.Token
    version: f.Text100


class ServingSourceNative(f.Closed):
    source: f.Slug
    benchmark: f.Text200
    scenario: f.Token
    division: f.Token
    category: f.Token
    externalId: f.Text500
    metrics: NotRequired[f.Map[f.Token, f.NumberOrText]]


class ServingRunSpec(f.Closed):
    """One model and configuration under one load."""

    modelDigest: f.Digest
    configurationDigest: f.Digest
    workloadDigest: f.Digest
    topology: Topology
    harness: LoadGenerator
    placement: NotRequired[f.Token]
    qualityPolicy: f.Token
    status: Literal["valid", "invalid", "incomplete_evidence"]
    measurements: Annotated[f.List[Measurement], Field(min_length=1, max_length=64)]
    sourceNative: NotRequired[ServingSourceNative]
    caveats: NotRequired[Annotated[f.List[f.Text500], Field(max_length=16)]]
    observedAt: f.Instant
