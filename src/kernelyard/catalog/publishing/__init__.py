"""`publish`, the only way that anything enters the catalog."""

from collections.abc import Iterable

from kernelyard.catalog import coverage, standings
from kernelyard.catalog import tables as t
from kernelyard.catalog.database import Catalog
from kernelyard.catalog.publishing import (
    bookkeeping,
    corrections,
    definitions,
    files,
    runs,
    serving,
)
from kernelyard.catalog.publishing.publication import Publication, Tally
from kernelyard.catalog.rows import lookup
from kernelyard.manifest.bundle import Bundle

__all__ = ["Tally", "publish"]


def publish(catalog: Catalog, bundles: Bundle | Iterable[Bundle]) -> Tally:
    """Stores all of `bundles` or none. What the catalog holds already is left as it is.

    Several bundles are read one at a time, so a stream of them needs little memory.
    """
    with catalog.write() as connection:
        publication = Publication(connection)
        for bundle in [bundles] if isinstance(bundles, Bundle) else bundles:
            definitions.publish(publication, bundle)
            runs.publish(publication, bundle)
            serving.publish(publication, bundle)
            files.publish(publication, bundle)
            bookkeeping.publish(publication, bundle)
        corrections.apply_supersessions(publication)
        standings.refresh(connection, publication.changed_groups, publication.now)
        groups = lookup(connection, t.groups.c.pk, publication.changed_groups, "operation_pk")
        publication.changed_operations.update(group.operation_pk for group in groups.values())
        coverage.refresh(connection, publication.changed_operations)
    return publication.tally
