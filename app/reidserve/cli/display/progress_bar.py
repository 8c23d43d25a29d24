"""A progress bar for long commands."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.markup import escape

from reidserve.cli.output import plain
from reidserve.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show stage and progress on standard error, where they leave a command's output alone."""
    columns = (*bars.Progress.get_default_columns()[:3], bars.TimeElapsedColumn())
    console = Console(stderr=True)
    bar = bars.Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    with bar:
        task = bar.add_task("starting", total=1)
        logged = -1

        def report(stage: str, done: float) -> None:
            nonlocal logged
            stage = plain(stage)
            bar.update(task, description=escape(stage), completed=done)
            if not console.is_terminal and int(done * 10) > logged:
                logged = int(done * 10)
                console.out(f"{done:4.0%} {stage}", highlight=False)

        yield report
