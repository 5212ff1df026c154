"""Progress bars, shown only on a terminal."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

Step = TypeVar("Step")


def progress(steps: Iterable[Step], description: str, total: int | None = None) -> Iterable[Step]:
    """The command line turns on INFO logging, so programs that call the API see no bars by default."""
    if not (sys.stderr.isatty() and logging.getLogger("annot").isEnabledFor(logging.INFO)):
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, description, total=total, console=Console(stderr=True), transient=True)
