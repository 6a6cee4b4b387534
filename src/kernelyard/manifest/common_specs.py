"""Parts that several manifest kinds share."""

from typing import NotRequired

from kernelyard.manifest import fields as f


class Author(f.Closed, total=False):
    name: f.Text200
    github: f.Text100


class SourceRef(f.Closed):
    url: f.HttpsUrl


class Metadata(f.Closed):
    """Names and notes. None of this enters the digest."""

    name: f.Name
    title: NotRequired[f.Text200]
    description: NotRequired[f.Text2000]
    labels: NotRequired[f.Map[f.Token, f.Text200]]
    authors: NotRequired[f.List[Author]]
    sourceRefs: NotRequired[f.List[SourceRef]]


class Artifact(f.Closed):
    """A file, named by the SHA-256 of its bytes."""

    uri: f.Text2000
    digest: f.Digest


class Measurement(f.Closed):
    metric: f.Token
    unit: f.Token
    statistic: f.Token
    value: f.Number
    sampleCount: NotRequired[f.PositiveCount]
