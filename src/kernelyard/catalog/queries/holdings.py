"""Answers what a reader of files must know of the catalog before it can make a bundle."""

import orjson
from sqlalchemy import Connection, select

from kernelyard.catalog import tables as t
from kernelyard.catalog.rows import lookup
from kernelyard.manifest.kinds import OPERATION, Manifest
from kernelyard.manifest.work_specs import OperationSpec


class StoredHoldings:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def has_source(self, slug: str) -> bool:
        return bool(lookup(self._connection, t.sources.c.slug, [slug]))

    def has_implementation(self, digest: str) -> bool:
        return bool(lookup(self._connection, t.implementations.c.digest, [digest]))

    def project_with_repository(self, url: str) -> str | None:
        """None if several projects share it, since any choice would be a guess."""
        query = select(t.projects.c.slug).where(t.projects.c.canonical_url == url).limit(2)
        slugs = self._connection.scalars(query).all()
        return slugs[0] if len(slugs) == 1 else None

    def operation_of_workload(self, digest: str) -> Manifest[OperationSpec] | None:
        query = select(t.operations.c.manifest).join_from(t.workloads, t.operations)
        text = self._connection.scalar(query.where(t.workloads.c.digest == digest))
        return None if text is None else OPERATION.validate(orjson.loads(text))
