"""A group's records: each run that was better than all those observed before it."""

from sqlalchemy import Connection, select
from typing_extensions import TypedDict

from kernelyard.catalog import tables as t
from kernelyard.catalog.queries.context import Group
from kernelyard.catalog.queries.result_rows import implementation_of, load_runs, project_of
from kernelyard.catalog.queries.shapes import Figure, Ref
from kernelyard.catalog.rows import AnyRow
from kernelyard.policy.records import improvement_percent


class RecordStep(TypedDict):
    at: str
    runId: str
    implementation: Ref
    project: Ref
    value: Figure
    previousValue: Figure | None
    improvementPct: float | None


def record_steps(connection: Connection, group: Group, start: int, count: int) -> list[RecordStep]:
    """Newest first, leaving out the newest `start`."""
    history = t.record_history.c
    query = select(t.record_history).where(history.group_pk == group.pk)
    links = connection.execute(
        query.order_by(history.position.desc()).offset(start).limit(count)
    ).all()
    runs = load_runs(
        connection, (pk for one in links for pk in (one.run_pk, one.previous_run_pk) if pk)
    )
    return [_step(group, runs[link.run_pk], runs.get(link.previous_run_pk)) for link in links]


def _step(group: Group, run: AnyRow, previous: AnyRow | None) -> RecordStep:
    value = group.figure(run)
    assert value is not None, "only a run with a figure can hold a record"
    return RecordStep(
        at=run.observed_at,
        runId=run.id,
        implementation=implementation_of(run),
        project=project_of(run),
        value=value,
        previousValue=group.figure(previous) if previous else None,
        improvementPct=improvement_percent(previous.value, run.value) if previous else None,
    )
