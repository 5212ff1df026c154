"""`annot view`: a run's page, served on this machine's loopback address."""

import socket
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import uvicorn

from annot.browser.app import HEADERS, build_app
from annot.browser.run import Run
from annot.errors import AnnotError
from annot.io.text import PathLike

_LOOPBACK = "127.0.0.1"


class Viewer:
    """A running viewer at `url`. Close it, or use it in a `with` block."""

    def __init__(self, url: str, thread: threading.Thread, resources: ExitStack) -> None:
        self.url, self._thread, self._resources = url, thread, resources

    def wait(self) -> None:
        """Block until Ctrl-C, or until another thread closes the viewer."""
        self._thread.join()

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Viewer at {self.url}>"


def view(
    folder: PathLike, *, port: int = 0, genome: PathLike | None = None, genes: PathLike | None = None
) -> Viewer:
    """Serve the results of `scan` or `check` from a background thread. Port 0 is any free port.

    `genome` and `genes` are needed only if the run's inputs have moved.
    """
    with ExitStack() as resources:
        listener = resources.enter_context(_listen(port))
        scratch = resources.enter_context(tempfile.TemporaryDirectory(prefix="annot-view-"))
        app = build_app(Run(Path(folder).absolute(), genome, genes, Path(scratch)))
        config = uvicorn.Config(
            app,
            headers=HEADERS,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        thread.start()
        resources.callback(thread.join)
        resources.callback(setattr, server, "should_exit", True)
        return Viewer(url, thread, resources.pop_all())


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise AnnotError(f"Port {port} is in use or not allowed: choose another with --port.") from error
