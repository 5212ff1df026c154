"""The command line. Commands import their job when they run, which keeps `annot --help` quick."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from importlib import import_module
from typing import Annotated, cast

import typer

from annot.errors import AnnotError
from annot.version import __version__

COMMANDS = ("scan", "check", "variants", "score", "train", "batch", "view", "compare", "explain")

log = logging.getLogger("annot")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"annot {__version__}")
        raise typer.Exit


def _shared(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A fast, calibrated second opinion on short exons and splicing enhancers."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_shared,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"annot.cli.{name}"), name))
    return app


def main(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    handler = logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        status = build_app()(list(arguments) or ["--help"], prog_name="annot", standalone_mode=False)
        return status or 0
    except typer.TyperException as error:
        log.error("annot: %s See --help.", " ".join(error.format_message().split()))
        return 2
    except (AnnotError, OSError) as error:
        log.error("annot: %s", error)
        return 1
    except MemoryError:
        log.error("annot: Out of memory: use fewer --threads, or a larger machine.")
        return 1
    except BrokenExecutor:
        log.error(
            "annot: A worker process was killed, perhaps for its memory: run again with fewer --threads."
        )
        return 1
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


def run() -> None:
    # BLAS and OpenMP would each start a thread per core; annot's only threads are those of --threads.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    # Importing Numba makes many objects that are never garbage; the default would rescan them often.
    gc.set_threshold(100_000)
    # Unwinding, rather than dying on the spot, lets a job remove its unfinished files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")  # tables, like every file written
    sys.exit(main(sys.argv[1:]))
