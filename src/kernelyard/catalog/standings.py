"""Applies the ranking policy to stored groups, and keeps the outcome for readers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, select

from kernelyard.catalog import tables as t
from kernelyard.catalog.identity import id_of
from kernelyard.catalog.rows import AnyRow, Values, batches, insert_all, lookup, to_json
from kernelyard.policy import ranking
from kernelyard.policy.eligibility import ineligible_reasons
from kernelyard.policy.evidence import EvidenceLevel, evidence_level
from kernelyard.policy.primary import higher_is_better

SPREAD_POINTS = 60
"""How many evenly spaced places of a group are kept for its chart."""

_GROUPS_PER_PASS = 200
_DERIVED_TABLES = (t.standings, t.record_history, t.group_summaries, t.group_sources)

POLICY_COLUMNS: tuple[ColumnElement[Any], ...] = (
    *t.runs.c["id", "status", "observed_at", "published_at", "retracted_at", "superseded_by_pk"],
    *t.runs.c["value", "interval_low", "interval_high", "source_native"],
    *t.runs.c["source_available", "raw_evidence", "reproduced", "replications"],
)
"""What the next three functions read from a run's row."""


def reasons_of(run: AnyRow) -> list[str]:
    return ineligible_reasons(
        published=run.published_at is not None,
        status=run.status,
        retracted=run.retracted_at is not None,
        superseded=run.superseded_by_pk is not None,
        has_primary=run.value is not None,
    )


def evidence_of(run: AnyRow) -> EvidenceLevel:
    return evidence_level(
        source_available=run.source_available,
        raw_evidence=run.raw_evidence,
        reproduced=run.reproduced,
        replications=run.replications,
    )


def contender_of(run: AnyRow) -> ranking.Contender:
    interval = None if run.interval_low is None else (run.interval_low, run.interval_high)
    return ranking.Contender(
        run.id, run.value, run.observed_at, interval, run.source_native, evidence_of(run)
    )


def is_descending(group: AnyRow) -> bool:
    return group.metric is not None and higher_is_better(group.metric, group.unit)


def spread_positions(ranked_count: int) -> list[int]:
    if ranked_count <= SPREAD_POINTS:
        return list(range(1, ranked_count + 1))
    step = (ranked_count - 1) / (SPREAD_POINTS - 1)
    return [1 + round(index * step) for index in range(SPREAD_POINTS)]


@dataclass
class Outcome:
    """What the derived tables should hold for some groups."""

    group_pks: list[int]
    rows: dict[Table, list[Values]] = field(
        default_factory=lambda: {table: [] for table in _DERIVED_TABLES}
    )
    events: list[Values] = field(default_factory=list)
    """Record events that must exist. Others may too, since none is ever removed."""


def compute(connection: Connection, group_pks: Iterable[int]) -> Iterator[Outcome]:
    for batch in batches(sorted(group_pks), _GROUPS_PER_PASS):
        members = defaultdict(list)
        query = select(*t.runs.c["pk", "group_pk", "source_pk"], *POLICY_COLUMNS)
        for run in connection.execute(query.where(t.runs.c.group_pk.in_(batch))).all():
            members[run.group_pk].append(run)
        outcome = Outcome(batch)
        for group in lookup(connection, t.groups.c.pk, batch, "metric", "unit").values():
            ranked = _Group(group, members[group.pk])
            outcome.rows[t.standings] += ranked.standings()
            outcome.rows[t.group_summaries].append(ranked.summary())
            outcome.rows[t.group_sources] += ranked.sources()
            for record, event in ranked.records():
                outcome.rows[t.record_history].append(record)
                outcome.events.append(event)
        yield outcome


class _Group:
    def __init__(self, group: AnyRow, members: list[AnyRow]) -> None:
        self.pk = group.pk
        self.descending = is_descending(group)
        self.published = [run for run in members if run.published_at is not None]
        self.pk_of = {run.id: run.pk for run in members}
        self.contenders = [contender_of(run) for run in members if not reasons_of(run)]
        self.ranked_ids = {contender.id for contender in self.contenders}
        self.places = ranking.rank(self.contenders, descending=self.descending)
        self.chain = ranking.record_chain(self.contenders, descending=self.descending)
        self.profile = ranking.profile_of(self.contenders or map(contender_of, members))

    def standings(self) -> Iterator[Values]:
        sharing = Counter(place.rank for place in self.places)
        unranked = [run for run in self.published if run.id not in self.ranked_ids]
        unranked.sort(key=lambda run: (run.observed_at, run.id), reverse=True)
        order: list[tuple[str, int | None, bool, int]] = [
            (place.contender.id, place.rank, place.tied_with_previous, sharing[place.rank])
            for place in self.places
        ]
        order += ((run.id, None, False, 0) for run in unranked)
        for position, (run_id, rank, tied, shared) in enumerate(order, 1):
            yield {
                "run_pk": self.pk_of[run_id],
                "group_pk": self.pk,
                "position": position,
                "rank": rank,
                "tied_with_previous": tied,
                "sharing_rank": shared,
            }

    def records(self) -> Iterator[tuple[Values, Values]]:
        """Each row of the history, with the event that stands for it."""
        previous_pk = None
        for position, record in enumerate(self.chain, 1):
            link = {
                "group_pk": self.pk,
                "run_pk": self.pk_of[record.id],
                "previous_run_pk": previous_pk,
                "at": record.observed_at,
            }
            event = {
                "id": id_of("record", record.id),
                "cause": "new_run",
                "policy_version": ranking.policy_version(self.descending),
            }
            yield {**link, "position": position}, {**link, **event}
            previous_pk = link["run_pk"]

    def summary(self) -> Values:
        places = self.places
        head = places[0].contender if places else None
        spread = [places[index - 1].contender.value for index in spread_positions(len(places))]
        return {
            "group_pk": self.pk,
            "run_count": len(self.published),
            "ranked_count": len(places),
            "record_count": len(self.chain),
            "profile": self.profile,
            "head_run_pk": head and self.pk_of[head.id],
            "best_value": self.chain[-1].value if self.chain else None,
            "spread": to_json(spread),
        }

    def sources(self) -> Iterator[Values]:
        by_source = defaultdict(list)
        for run in self.published:
            by_source[run.source_pk].append(run)
        for source_pk, runs in by_source.items():
            yield {
                "group_pk": self.pk,
                "source_pk": source_pk,
                "run_count": len(runs),
                "ranked_count": sum(run.id in self.ranked_ids for run in runs),
                "last_observed_at": max(run.observed_at for run in runs),
                "last_published_at": max(run.published_at for run in runs),
            }


def missing_events(connection: Connection, outcome: Outcome) -> list[Values]:
    events = t.record_events.c
    query = select(events.run_pk).where(
        events.group_pk.in_(outcome.group_pks), events.cause == "new_run"
    )
    known = set(connection.scalars(query))
    return [event for event in outcome.events if event["run_pk"] not in known]


def refresh(connection: Connection, group_pks: Iterable[int], now: str) -> None:
    for outcome in compute(connection, group_pks):
        for table, rows in outcome.rows.items():
            connection.execute(table.delete().where(table.c.group_pk.in_(outcome.group_pks)))
            insert_all(connection, table, rows)
        events = [{**event, "created_at": now} for event in missing_events(connection, outcome)]
        insert_all(connection, t.record_events, events)
