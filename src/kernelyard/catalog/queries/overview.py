"""What the catalog holds, for its home page."""

from sqlalchemy import Connection, func, select
from typing_extensions import TypedDict

from kernelyard.catalog import tables as t
from kernelyard.catalog.queries.credits import credits_for
from kernelyard.catalog.queries.result_rows import load_runs, result_rows
from kernelyard.catalog.queries.shapes import Credit, ResultRow

_FEATURED_GROUPS = 12


class Totals(TypedDict):
    runs: int
    groups: int
    groupsWithRivals: int
    operations: int
    hardware: int


class Overview(TypedDict):
    """`leaders` are the first runs of the largest groups."""

    totals: Totals
    leaders: list[ResultRow]
    sources: list[Credit]


def overview(connection: Connection) -> Overview:
    summary = t.group_summaries.c
    runs, groups, contested, operations, hardware = connection.execute(
        select(
            func.coalesce(func.sum(summary.run_count), 0),
            func.count(),
            func.count().filter(summary.ranked_count > 1),
            func.count(t.groups.c.operation_pk.distinct()),
            func.count(t.groups.c.hardware.distinct()),
        ).join_from(t.group_summaries, t.groups)
    ).one()
    largest = (
        select(summary.head_run_pk)
        .where(summary.ranked_count > 0)
        .order_by(summary.ranked_count.desc(), summary.group_pk.desc())
        .limit(_FEATURED_GROUPS)
    )
    pks = connection.scalars(largest).all()
    leaders = load_runs(connection, pks)
    return Overview(
        totals=Totals(
            runs=runs,
            groups=groups,
            groupsWithRivals=contested,
            operations=operations,
            hardware=hardware,
        ),
        leaders=result_rows(connection, [leaders[pk] for pk in pks]),
        sources=credits_for(connection),
    )
