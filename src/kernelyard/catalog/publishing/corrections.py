"""The state of a stored run, which moves one way only. Its manifest never changes."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Table

from kernelyard.catalog import tables as t
from kernelyard.catalog.identity import by_id
from kernelyard.catalog.publishing.publication import Publication, Supersession, require
from kernelyard.catalog.rows import AnyRow, Values, lookup, to_json
from kernelyard.errors import InvalidInputError, located
from kernelyard.manifest.bundle import ResultEntry, RunEntry


def advance(publication: Publication, table: Table, entries: Sequence[ResultEntry[Any]]) -> None:
    """Applies what a later export says of known runs. An older one undoes nothing."""
    columns = ["published_at", "retracted_at", "supersedes_id"]
    if table is t.runs:
        columns += ["group_pk", "reproduced", "replications"]
    digests = (entry.manifest.digest for entry in entries)
    stored = lookup(publication.connection, table.c.digest, digests, *columns)
    for entry in entries:
        run = stored[entry.manifest.digest]
        changes = _changes(entry, run, publication.now)
        if not changes:
            continue
        publication.connection.execute(table.update().where(table.c.pk == run.pk), changes)
        publication.tally.unchanged[table.name] -= 1
        publication.tally.updated[table.name] += 1
        if table is t.runs:
            publication.changed_groups.add(run.group_pk)
            if replaced := run.supersedes_id or entry.supersedes_id:
                publication.supersessions.append(Supersession(run.pk, replaced, entry.origin))


def _changes(entry: ResultEntry[Any], run: AnyRow, now: str) -> Values:
    changes: Values = {}
    if entry.published and run.published_at is None:
        changes["published_at"] = entry.published_at or now
    if entry.retracted_at and run.retracted_at is None:
        changes |= {"retracted_at": entry.retracted_at, "retraction": to_json(entry.retraction)}
    if entry.supersedes_id and run.supersedes_id is None:
        changes["supersedes_id"] = entry.supersedes_id
    if isinstance(entry, RunEntry):
        if entry.reproduced and not run.reproduced:
            changes["reproduced"] = True
        if entry.replications > run.replications:
            changes["replications"] = entry.replications
    return changes


def apply_supersessions(publication: Publication) -> None:
    """A run is out while a published run points at it, even a retracted one."""
    connection, runs, pending = publication.connection, t.runs, publication.supersessions
    replaced = by_id(connection, runs, (one.replaced_id for one in pending), "id", "group_pk")
    successors = lookup(connection, runs.c.pk, (one.run_pk for one in pending), "published_at")
    for run_pk, replaced_id, origin in pending:
        old = require(replaced, replaced_id, "superseded run", origin)
        if old.pk == run_pk:
            raise located(InvalidInputError("supersedesId: a run cannot replace itself"), origin)
        # `replaced_id` may be an alias, which another catalog would not know.
        connection.execute(runs.update().where(runs.c.pk == run_pk), {"supersedes_id": old.id})
        if successors[run_pk].published_at is not None:
            standing = runs.update().where(runs.c.pk == old.pk, runs.c.superseded_by_pk.is_(None))
            connection.execute(standing, {"superseded_by_pk": run_pk})
            publication.changed_groups.add(old.group_pk)
