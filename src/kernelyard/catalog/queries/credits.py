"""The sources behind an answer."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from kernelyard.catalog import tables as t
from kernelyard.catalog.membership import among
from kernelyard.catalog.queries.shapes import Credit
from kernelyard.catalog.rows import from_json
from kernelyard.describe.credits import policy_text

_SOURCES = select(*t.sources.c["slug", "name", "kind", "policy"]).order_by(t.sources.c.slug)
_OF_OPERATIONS = _SOURCES.where(
    t.sources.c.pk.in_(
        select(t.coverage.c.source_pk).where(among(t.coverage.c.operation_pk, "pks"))
    )
)


def credit(slug: str, name: str, kind: str, policy_json: str | None) -> Credit:
    policy = from_json(policy_json)
    return Credit(
        slug=slug,
        name=name,
        kind=kind,
        url=policy_text(slug, policy, "url"),
        license=policy_text(slug, policy, "license"),
        attribution=policy_text(slug, policy, "attribution"),
        terms=policy_text(slug, policy, "terms"),
        externalId=None,
        observedAt=None,
    )


def credits_for(connection: Connection, slugs: Iterable[str] | None = None) -> list[Credit]:
    """Every source, unless `slugs` names some."""
    wanted = None if slugs is None else set(slugs)
    if wanted is not None and not wanted:
        return []
    rows = connection.execute(_SOURCES).all()
    return [credit(*row) for row in rows if wanted is None or row.slug in wanted]


def credits_of_operations(connection: Connection, pks: list[int]) -> list[Credit]:
    rows = connection.execute(_OF_OPERATIONS, {"pks": pks}).all() if pks else ()
    return [credit(*row) for row in rows]
