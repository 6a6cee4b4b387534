"""What ran: projects, and revisions of their kernels."""

from typing import Literal, NotRequired

from kernelyard.manifest import fields as f

ProjectKind = Literal["library", "individual", "vendor"]


class Host(f.Closed):
    kind: Literal["github", "huggingface", "gitlab", "other"]
    id: f.Text200


class Package(f.Closed):
    ecosystem: f.Token
    name: f.Text200


class ProjectSpec(f.Closed):
    """A library, person or vendor that publishes kernels."""

    name: f.Text200
    kind: NotRequired[ProjectKind]
    repository: NotRequired[f.HttpsUrl]
    homepage: NotRequired[f.HttpsUrl]
    host: NotRequired[Host]
    packages: NotRequired[f.List[Package]]


class ProjectRevision(f.Closed, total=False):
    repository: f.HttpsUrl
    commit: f.Commit
    version: f.Text100
    treeDigest: f.Digest


class OperationRef(f.Closed):
    specDigest: f.Digest


class EntryPoint(f.Closed):
    language: f.Token
    path: NotRequired[f.Text500]
    symbol: NotRequired[f.Text200]
    interface: NotRequired[f.Token]


class Support(f.Closed):
    """Each list is a set: it is sorted, and repeats are dropped, before hashing."""

    hardwareArchitectures: f.SortedSet[f.Token]
    dtypes: f.SortedSet[f.Token]
    productsTested: NotRequired[f.SortedSet[f.Text100]]
    axes: NotRequired[f.SortedSet[f.Text200]]
    layouts: NotRequired[f.SortedSet[f.Text50]]


class SourceFile(f.Closed):
    contentDigest: f.Digest
    fileName: NotRequired[f.Text200]
    sizeBytes: NotRequired[f.PositiveCount]


class Install(f.Closed):
    kind: Literal["git", "pip", "package", "container", "source"]
    repository: NotRequired[f.HttpsUrl]
    commit: NotRequired[f.Commit]
    package: NotRequired[f.Text200]
    version: NotRequired[f.Text100]
    command: NotRequired[f.Text1000]


class BuildVariant(f.Closed):
    name: f.Name
    install: Install
    requirements: NotRequired[f.Map[f.Token, f.Text200]]


class LicenceEvidence(f.Closed):
    path: f.Text500
    digest: NotRequired[f.Digest]


class Licensing(f.Closed, total=False):
    declared: f.Text200
    concluded: f.Text200
    evidence: LicenceEvidence


class ImplementationSpec(f.Closed):
    """One revision of one kernel."""

    projectRevision: ProjectRevision
    operation: OperationRef
    callable: EntryPoint
    support: Support
    source: NotRequired[SourceFile]
    buildVariants: NotRequired[f.List[BuildVariant]]
    licensing: Licensing
