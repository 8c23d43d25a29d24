"""A report as one self-contained page."""

from jinja2 import Environment, PackageLoader

from reidserve.evaluation.plots import draw_bars, draw_cmc, panels, svg
from reidserve.evaluation.report import table
from reidserve.records.evaluations import Report


def render(report: Report) -> str:
    """The page, with its charts inline."""
    figure, (curves, bars) = panels(2, width=10)
    draw_cmc(curves, {name: summary.mean.cmc for name, summary in report.results.items()})
    rates = {name: [s.cmc[0] for s in summary.splits] for name, summary in report.results.items()}
    draw_bars(bars, [str(split) for split in range(len(rates["as served"]))], rates)
    bars.set_xlabel("Split")
    environment = Environment(loader=PackageLoader("reidserve.evaluation"), autoescape=True)
    template = environment.get_template("report.html")
    return template.render(report=report, rows=table(report), charts=svg(figure))
