"""The files that a run's manifests name."""

from typing import Literal

from sqlalchemy import Connection, bindparam, select
from typing_extensions import TypedDict

from kernelyard.catalog import tables as t
from kernelyard.manifest.run_specs import RunSpec

_ARTIFACT = select(*t.artifacts.c["media_type", "size_bytes", "uri", "license"]).where(
    t.artifacts.c.digest == bindparam("digest")
)


class ListedArtifact(TypedDict):
    """`upstream` has an address elsewhere; `unavailable` is known by its digest alone."""

    role: str
    digest: str
    mediaType: str
    sizeBytes: int | None
    uri: str | None
    license: str | None
    availability: Literal["public", "upstream", "unavailable"]


def artifacts_of(
    connection: Connection, run: RunSpec, source_digest: str | None
) -> list[ListedArtifact]:
    evidence = run.get("evidence", {})
    named = (
        ("raw_samples", run["timing"].get("rawSamples") if "timing" in run else None),
        ("raw_samples", evidence.get("rawSamples")),
        ("logs", evidence.get("logs")),
    )
    uris: dict[tuple[str, str], str | None] = {
        (role, one["digest"]): one["uri"] for role, one in named if one
    }
    if source_digest:
        uris["source", source_digest] = None
    return [
        describe_artifact(connection, role, digest, uri) for (role, digest), uri in uris.items()
    ]


def describe_artifact(
    connection: Connection, role: str, digest: str, uri: str | None = None
) -> ListedArtifact:
    stored = connection.execute(_ARTIFACT, {"digest": digest}).first()
    uri = uri or (stored.uri if stored else None)
    return ListedArtifact(
        role=role,
        digest=digest,
        mediaType=stored.media_type if stored else "application/octet-stream",
        sizeBytes=stored.size_bytes if stored else None,
        uri=uri,
        license=stored.license if stored else None,
        availability="upstream" if uri and uri.startswith("https://") else "unavailable",
    )
