"""The `distnet` program: its commands, and how it ends."""

import atexit
import gc
import io
import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from distnet import __version__
from distnet.cli import (
    demo,
    describe,
    evaluation,
    fetch,
    files,
    grn,
    pathways,
    prior,
    simulate,
    subtypes,
)
from distnet.cli.help import with_brief_help
from distnet.errors import DistnetError, InputError
from distnet.store.scratch import ENDING_SIGNALS, clear_scratch, unwinding_on_signals

_ENDED_BY_SIGNAL = [128 + number for number in (signal.SIGINT, *ENDING_SIGNALS)]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
app.command()(demo.demo)
app.add_typer(simulate.app, name="simulate")
app.add_typer(files.import_app, name="import")
app.command()(files.info)
app.command()(fetch.fetch)
app.command()(subtypes.stratify)
app.command()(subtypes.assign)
app.command()(describe.describe)
app.command()(pathways.pathways)
app.command()(prior.prior)
app.command()(grn.activities)
app.command()(grn.grn)
app.command()(evaluation.evaluate)
with_brief_help(app)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"distnet {__version__}")
        raise typer.Exit


@app.callback()
def distnet(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Tumour subtypes, driver pathways and gene regulatory networks at any cohort size."""


def main() -> None:
    """Exit with 2 for a mistake in the input, 1 for another failure and 128 + n on signal n."""
    # Tasks are the unit of parallelism; a BLAS that is not loaded yet need not start threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make millions of objects that live to the end, and would be searched again and again.
    gc.set_threshold(1_000_000, 20, 100)
    atexit.register(gc.freeze)
    # Users' names and distnet's own sentences need not fit the terminal's encoding.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error is already
    try:
        with unwinding_on_signals():
            app()
    except InputError as error:
        _fail(f"Error: {error}", 2)
    except (DistnetError, OSError, MemoryError) as error:
        _fail(f"Error: {str(error) or 'out of memory'}", 1)
    except SystemExit as ending:
        if ending.code in _ENDED_BY_SIGNAL:
            _stop_at_once(ending.code)
        raise


def _fail(message: str, code: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(code)


def _stop_at_once(code: int) -> NoReturn:
    """Leave without waiting for kernels, which cannot be interrupted."""
    print("Interrupted. The same command resumes from what was saved.", file=sys.stderr, flush=True)
    clear_scratch()
    os._exit(code)
