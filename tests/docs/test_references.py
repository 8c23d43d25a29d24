"""The links and source paths in the docs lead to something that exists."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("models/*.md")])

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """The headings' anchors, as GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_relative_links_and_their_anchors_exist(page):
    links = re.findall(r'(?:\]\(|src=")([^\s)":]+)[)"]', prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.fixture(scope="module")
def sources():
    """Every source file and folder, as `/app/reidserve/cues/` or `/tests/conftest.py`."""
    tops = [ROOT / name for name in ("app", "benchmarks", "migrations", "models", "tests")]
    paths = [*tops, *(path for top in tops for path in top.rglob("*"))]
    return [f"/{path.relative_to(ROOT)}{'/' * path.is_dir()}" for path in paths]


@each_page
def test_source_paths_exist(page, sources):
    """A page may leave out a path's first folders."""
    text = page.read_text()
    files = re.findall(r"[\w/]+\.(?:py|js)\b", text)
    folders = re.findall(r"`([\w/]+/)`", text)
    in_data_folder = {"audit/", "indexes/", "workers/"}
    missing = [
        path
        for path in {*files, *folders} - in_data_folder
        if not any(source.endswith(f"/{path}") for source in sources)
    ]
    assert missing == []


@each_page
def test_benchmark_commands_exist(page, sources):
    for name in re.findall(r"python -m benchmarks\.(\w+)", page.read_text()):
        assert {f"/benchmarks/{name}.py", f"/benchmarks/{name}/__main__.py"} & set(sources), name
