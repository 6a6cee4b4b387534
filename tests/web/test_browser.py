"""The pages in Chromium: layout, keyboard, accessibility, and life without JavaScript."""

import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
OVERLAPPING_LABELS = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
    const labels = [...svg.querySelectorAll("text")];
    const touch = (a, b) =>
        a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const boxes = labels.map(label => label.getBoundingClientRect());
    const bad = a => a.left < 0 || a.right > innerWidth || boxes.some(b => b !== a && touch(a, b));
    return labels.filter((_, index) => bad(boxes[index])).map(label => label.textContent);
})"""


@pytest.fixture(scope="module")
def browser():
    names = (
        os.environ.get("KERNELYARD_TEST_CHROMIUM"),
        "chromium",
        "chromium-browser",
        "google-chrome",
    )
    path = next(filter(None, (shutil.which(name) for name in names if name)), None)
    if path is None:
        pytest.skip("Chromium is not on PATH; install it, or set KERNELYARD_TEST_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def open_page(browser, site):
    contexts = []

    def open_with(site=site, **options):
        contexts.append(browser.new_context(base_url=str(site.client.base_url), **options))
        return contexts[-1].new_page()

    yield open_with
    for context in contexts:
        context.close()


def every_kind_of_page(site):
    ids = site.ids
    key = site.client.get(f"/api/v1/runs/{ids.best}").json()["cohort"]["comparisonKey"]
    return [
        *("/", "/runs", "/compare", f"/groups/{key}?page=2"),
        *(f"/runs/{run}" for run in (ids.third, ids.retracted, ids.suite, ids.hostile[0])),
        *("/operations", "/hardware", "/hardware/nvidia-h100", "/models", "/models/tiny-8b"),
        *("/records", "/sources", "/method", "/implementations/open", "/projects/acme"),
        *("/operations/nasty", "/operations/rmsnorm-h64", "/search?q=zzyzx", "/search?q=H100"),
        *(f"/search?q=rmsnorm+{sizes}+source:true" for sizes in ("16x64", "100x64")),
        f"/compare?run={ids.best}&run={ids.third}",
        f"/compare?run={ids.best}&run={ids.other_protocol}&run={ids.suite}",
    ]


def measured_pages(site):
    ids = site.ids
    body = site.client.get(f"/api/v1/runs/{ids.commits[0]}").json()
    return [
        *(f"/runs/{run}" for run in (ids.commits[30], ids.gpu, ids.suite, ids.wrong, ids.compiled)),
        f"/groups/{body['cohort']['comparisonKey']}",
        f"/implementations/{body['implementation']['id']}",
        f"/operations/{body['operation']['slug']}",
    ]


@pytest.mark.parametrize(("width", "scheme"), [(320, "dark"), (1280, "light")])
@pytest.mark.parametrize(
    ("catalog_name", "paths"), [("site", every_kind_of_page), ("bench_site", measured_pages)]
)
def test_pages_fit_and_are_accessible(open_page, request, catalog_name, paths, width, scheme):
    site = request.getfixturevalue(catalog_name)
    page = open_page(site, viewport={"width": width, "height": 800}, color_scheme=scheme)
    complaints, requested = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("dialog", lambda dialog: complaints.append(dialog.message))
    page.on("request", lambda request: requested.append(request.url))
    for path in paths(site):
        assert page.goto(path).status == 200
        assert complaints == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert page.evaluate(OVERLAPPING_LABELS) == [], path
        results = Axe().run(page)
        assert results.violations_count == 0, f"{path}\n{results.generate_report()}"
        complaints.clear()
    assert all(url.startswith(str(site.client.base_url)) for url in requested)
    red = int(page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0])
    assert (red < 128) == (scheme == "dark")


def test_from_a_run_to_a_comparison_by_keyboard_without_javascript(open_page, site):
    page = open_page(java_script_enabled=False)
    page.goto(f"/runs/{site.ids.third}")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    for key in ("Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_role("link", name="Rank 2 of 64")).to_be_focused()
    page.keyboard.press("Enter")
    for index in (1, 2):
        page.get_by_role("checkbox").nth(index).press("Space")
    page.get_by_role("button", name="Compare picked runs").press("Enter")
    expect(page.get_by_role("row", name="ratio to the best")).to_contain_text("2.00×")


def test_copying_a_citation(open_page, site):
    page = open_page(permissions=["clipboard-read", "clipboard-write"])
    page.goto(f"/runs/{site.ids.best}")
    button = page.get_by_role("button", name="Copy citation")
    button.click()
    expect(button).to_have_text("Copied")
    assert f"/runs/{site.ids.best} (sha256:" in page.evaluate("navigator.clipboard.readText()")


def test_from_a_search_to_another_workload_without_javascript(open_page):
    page = open_page(java_script_enabled=False)
    page.goto("/")
    page.get_by_role("combobox").fill("rmsnrom h100")
    page.keyboard.press("Enter")
    page.get_by_role("heading", level=1).get_by_role("link").click()
    page.get_by_role("combobox", name="Workload").select_option(index=2)
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("group", name="Ranking")).to_contain_text("128.0 µs")


def test_suggestions_appear_while_typing(open_page):
    page = open_page()
    page.goto("/records")
    page.keyboard.press("/")
    page.keyboard.type("L4 rmsn")
    expect(page.locator("#suggestions option").first).to_have_attribute(
        "value", "op:rmsnorm-h64 gpu:L4"
    )
