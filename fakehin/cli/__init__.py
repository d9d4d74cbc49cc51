"""The command line: thin commands over `fakehin.api`. Heavy imports wait until a command runs."""

import errno
import gc
import signal
import sys
import warnings
from typing import Annotated, NoReturn

import typer

from fakehin import console
from fakehin.cli import backtest, benchmark, data, explain, match, plugins, predict, report, serve, train
from fakehin.cli.output import accept_any_text
from fakehin.errors import Interrupted, UserError, clipped

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(train.fit)
app.command()(train.test)
app.command()(predict.predict)
app.command()(explain.explain)
app.command()(match.match)
app.command()(report.report)
app.command()(serve.serve)
app.command()(benchmark.benchmark)
app.command()(backtest.backtest)
app.add_typer(data.app, name="data")
app.add_typer(plugins.app, name="plugins")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"fakehin {version('fakehin')}")
        raise typer.Exit


@app.callback()
def _fakehin(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar="", callback=_print_version, is_eager=True, help="Show the version."
        ),
    ] = False,
) -> None:
    """Detect fake news on a graph of articles, their creators and their subjects."""


def run(arguments: list[str] | None = None) -> NoReturn:
    """Run a command, and exit with its status."""
    accept_any_text()
    try:
        app(arguments, prog_name="fakehin")
    except (UserError, Interrupted) as error:
        console.note(f"Error: {error}" if isinstance(error, UserError) else str(error), style="red")
        sys.exit(error.exit_status)
    except RuntimeError as error:
        if "out of memory" not in str(error):  # torch's own class for it is CUDA's alone
            raise
        console.note(
            "Error: The GPU ran out of memory. Use --accelerator cpu, or a smaller train.batch_size.",
            style="red",
        )
        sys.exit(1)
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            console.note(
                f"Error: The name {clipped(str(error.filename), 60)} is too long for a file.", style="red"
            )
            sys.exit(UserError.exit_status)
        if error.errno != errno.ENOSPC:
            raise
        console.note("Error: The disk is full.", style="red")
        sys.exit(1)
    sys.exit(0)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    warnings.showwarning = lambda message, *_, **__: console.warn(str(message))
    # Importing torch makes a million lasting objects, which the collector would walk again and again.
    gc.set_threshold(200_000, 20, 100)
    try:
        run()
    finally:
        gc.freeze()


def _stop(number: int, frame: object) -> None:
    raise Interrupted(number)
