"""The tables and figures as a Markdown page with SVG files beside it."""

from pathlib import Path

from jinja2 import Environment, PackageLoader

from reidserve.evaluation.paper import tables
from reidserve.evaluation.paper.figures import figures
from reidserve.evaluation.paper.study import Results
from reidserve.evaluation.plots import svg


def write_document(results: Results, folder: Path) -> Path:
    """Write `README.md` and its figures into `folder`, and return the page's path."""
    for number, figure in figures(results).items():
        (folder / f"figure-{number}.svg").write_text(svg(figure), "utf-8")
    environment = Environment(
        loader=PackageLoader("reidserve.evaluation"), keep_trailing_newline=True
    )
    page = folder / "README.md"
    text = environment.get_template("paper.md").render(results=results, tables=tables)
    page.write_text(text, "utf-8")
    return page
