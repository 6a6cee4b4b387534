"""Seeded samples of distinct addresses, drawn from whatever a catalog holds."""

import json
import random
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import quote_plus

_GROUPS = """
    SELECT o.slug, o.name, g.hardware, w.traits FROM comparison_groups g
    JOIN group_summaries s ON s.group_pk = g.pk
    JOIN operations o ON o.pk = g.operation_pk
    JOIN workloads w ON w.pk = g.workload_pk
    WHERE g.pk = ? AND s.ranked_count > 0
"""
_MEASURED = """
    SELECT slug FROM operations JOIN operation_summaries ON operation_pk = pk WHERE run_count > 0
"""


def _distinct(candidates: Iterator[str], count: int) -> list[str]:
    seen: dict[str, None] = {}
    while len(seen) < count:
        seen[next(candidates)] = None
    return list(seen)


def _queries(database: sqlite3.Connection, chance: random.Random) -> Iterator[str]:
    """Five kinds, equally often: what a user might type to find a group that exists."""
    [(groups,)] = database.execute("SELECT max(pk) FROM comparison_groups")
    while True:
        for slug, name, hardware, traits in database.execute(_GROUPS, [chance.randint(1, groups)]):
            _, _, shapes, dtypes, *_ = json.loads(traits)
            words = (
                " ".join(re.findall(r"(?<![a-z0-9])[a-z]{3,}(?![a-z0-9])", name.lower())[:3])
                or slug
            )
            where = (
                f"{hardware.split()[-1]} {chance.choice(dtypes).replace('float4_e2m1fn_x2', 'fp4')}"
            )
            shape = shapes[0] if shapes else []
            unmeasured = [size + (index == 0) for index, size in enumerate(shape)]
            yield chance.choice(
                [
                    f"{words} {where} {shape or ''}",
                    f"{words} {where} {unmeasured or ''}",
                    f"{slug} {where} {shape or ''}",
                    f"{slug} {where}",
                    f"{words[:-2]}{words[-1]}{words[-2]} {where}",
                ]
            )


def sample(catalog: Path, count: int) -> dict[str, list[str]]:
    """`count` addresses of each kind; fewer operations, if fewer have runs."""
    chance = random.Random(1)
    with closing(sqlite3.connect(catalog)) as database:
        [(last,)] = database.execute("SELECT max(pk) FROM runs")
        runs = [
            database.execute("SELECT id FROM runs WHERE pk = ?", [pk]).fetchone()[0]
            for pk in chance.sample(range(1, last + 1), 2 * count)
        ]
        slugs = [slug for (slug,) in database.execute(_MEASURED)]
        queries = [
            quote_plus(one.strip()) for one in _distinct(_queries(database, chance), 2 * count)
        ]
    chance.shuffle(queries)
    return {
        "run page": [f"/runs/{run}" for run in runs[:count]],
        "operation page": [
            f"/operations/{slug}" for slug in chance.sample(slugs, min(count, len(slugs)))
        ],
        "search page": [f"/search?q={query}" for query in queries[:count]],
        "API run": [f"/api/v1/runs/{run}" for run in runs[count:]],
        "API search": [f"/api/v1/search?q={query}" for query in queries[count:]],
    }


def in_largest_group(catalog: Path, count: int) -> dict[str, list[str]]:
    """The same kinds, all about one group. A parameter that is ignored keeps them distinct."""
    chance = random.Random(1)
    with closing(sqlite3.connect(catalog)) as database:
        [(pk,)] = database.execute(
            "SELECT group_pk FROM group_summaries ORDER BY ranked_count DESC LIMIT 1"
        )
        [(slug, _, hardware, _)] = database.execute(_GROUPS, [pk])
        runs = [run for (run,) in database.execute("SELECT id FROM runs WHERE group_pk = ?", [pk])]
    query = quote_plus(f"{slug} {hardware.split()[-1]}")
    numbered = list(enumerate(chance.choices(runs, k=count)))
    return {
        "run page": [f"/runs/{run}?n={n}" for n, run in numbered],
        "operation page": [f"/operations/{slug}?n={n}" for n, _ in numbered],
        "search page": [f"/search?q={query}&n={n}" for n, _ in numbered],
        "API run": [f"/api/v1/runs/{run}?n={n}" for n, run in numbered],
        "API search": [f"/api/v1/search?q={query}&n={n}" for n, _ in numbered],
    }
