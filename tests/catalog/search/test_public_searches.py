"""What a new user types, on the public catalog."""

import pytest

from kernelyard.catalog.search.searching import search
from kernelyard.catalog.search.suggesting import suggest


@pytest.fixture
def find(real_catalog):
    with real_catalog.read() as connection:
        yield lambda query, **options: search(connection, query, **options)


def slugs(body):
    return [one["slug"] for one in body["matches"] or []]


def test_a_measured_shape_gives_its_best_kernel(find):
    body = find("rmsnorm B200 bf16 [16,4096]")
    [best] = body["groups"]["exact"]
    assert (body["operation"]["slug"], best["primary"]["value"]) == ("rmsnorm-h4096", 7591)
    assert (best["mismatches"], best["cohortSize"], body["nearest"]) == ([], 1, None)


def test_an_unmeasured_shape_borrows_no_figure_and_lists_no_other_hidden_size(find):
    body = find("rmsnorm B200 bf16 [2048,4096]")
    assert body["groups"]["exact"] == []
    assert all(slug.endswith("h4096") for slug in [body["operation"]["slug"], *slugs(body)])
    assert [one["match"]["best"] for one in body["matches"]] == [None] * 3
    nearest = body["nearest"]
    assert (nearest["below"]["value"], nearest["above"]["value"]) == (170, 8804)
    assert (
        find(nearest["above"]["query"])["cohort"]["comparisonKey"] == nearest["above"]["cohortKey"]
    )


def test_a_dtype_keeps_suite_runs(find):
    rows = find("025-rmsnorm-h4096 bf16 B200")["groups"]["exact"]
    assert [row["primary"]["value"] for row in rows] == [5755, 6065, 6084]
    body = find("025-rmsnorm-h4096 fp16 B200")
    assert body["groups"]["exact"] == []
    assert body["groups"]["compatible"][0]["mismatches"] == [
        {"field": "dtype", "requested": "fp16", "observed": "bf16"}
    ]


@pytest.mark.parametrize(
    ("word", "product", "operations"),
    [("MI355X", "AMD Instinct MI355X", 3), ("l4", "NVIDIA L4", 8)],
)
def test_bare_hardware_names(find, word, product, operations):
    body = find(word)
    assert (body["interpretation"], body["matchCount"]) == (
        f"All operations · on {product}",
        operations,
    )
    assert all(product in one["hardware"] for one in body["matches"])


@pytest.mark.parametrize("spelling", ["rmsnrom", "rmsnom", "RMSNorm", "rms_norm", "RMS norm"])
def test_spellings_and_typos(find, spelling):
    assert slugs(find(spelling)) == slugs(find("rmsnorm")) != []
    assert find(f"{spelling} b200 [16,4096]")["operation"]["slug"] == "rmsnorm-h4096"


def test_a_correction_is_stated(find):
    assert "“rmsnrom” read as “rmsnorm”" in find("rmsnrom")["interpretation"]


def test_an_axis_with_a_digit(find):
    body = find("hidden_size_x2=8192")
    assert body["issues"] == []
    assert slugs(body) == ["057-mtp-shifted-embedding-with-dual-rms-norm-fusion"]


def test_a_difference_has_both_values(find):
    first = find("rmsnorm-h4096 batch_size=2048")["groups"]["compatible"][0]
    assert first["mismatches"] == [{"field": "batch_size", "requested": "2048", "observed": "8804"}]


def test_every_operation_is_found_by_its_slug_and_its_name(find):
    operations = [one for page in (1, 2, 3) for one in find("", limit=200, page=page)["matches"]]
    assert len(operations) == 449
    for one in operations:
        assert find(one["query"], limit=1)["operation"]["slug"] == one["slug"]
        by_name = find(f'"{one["name"]}"', limit=1)
        assert one["slug"] in [(by_name["operation"] or {}).get("slug"), *slugs(by_name)]


def test_suggestions_are_queries_that_work(real_catalog, find):
    with real_catalog.read() as connection:
        devices = suggest(connection, "gemm mi35")["suggestions"]
        operations = suggest(connection, "B200 rmsn")["suggestions"]
    assert devices[0] == {"label": "AMD Instinct MI355X", "query": "gemm MI355X"}
    assert [find(one["query"])["mode"] for one in operations] == ["exact"] * 8
