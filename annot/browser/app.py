"""What the viewer serves. Every file is listed here by name, so no request ever becomes a path."""

import struct
from collections.abc import Callable
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from annot.browser.findings import best_findings
from annot.browser.genes import GeneTrack
from annot.browser.run import TRACK_LABELS, Run
from annot.browser.signals import GROUPS, signal_colour
from annot.errors import AnnotError
from annot.io.records import Span
from annot.io.tracks.style import SHADE_LIMITS, SHADES

HEADERS = [
    # The page may load and run nothing from elsewhere. igv.js needs inline styles.
    (
        "Content-Security-Policy",
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "frame-ancestors 'none'",
    ),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    # The next run on this port has other files under the same names.
    ("Cache-Control", "no-store"),
]

_STATIC = Path(__file__).parent / "static"


def build_app(run: Run) -> Starlette:
    models = {"genes": run.genes, "repaired": run.repaired}
    genes = {name: GeneTrack(found) for name, found in models.items() if found is not None}
    fasta, fai, gzi = run.genome.indexed
    data = {"genome": fasta, "genome.fai": fai, **{path.name: path for path in run.signals.values()}}
    blocks = _closed_block_index(fasta, gzi) if gzi else b""
    page = {
        "": _STATIC / "index.html",
        **{path.name: path for path in _STATIC.iterdir()},
        # Importing the package would import IPython.
        "igv.js": Path(str(distribution("igv-notebook").locate_file("igv_notebook/js/igv.min.js"))),
    }
    overview = _overview(run)

    def features(request: Request) -> Response:
        name, span = request.path_params["name"], _requested_span(request, run)
        if name in genes:
            return JSONResponse(genes[name].overlapping(span))
        if name not in run.tracks:
            raise HTTPException(404)
        return JSONResponse([feature._asdict() for feature in run.tracks[name].overlapping(span)])

    def search(request: Request) -> Response:
        span = genes["genes"].locate(request.query_params.get("gene", "")) if "genes" in genes else None
        return JSONResponse([span._asdict()] if span else [])

    return Starlette(
        routes=[
            *(Route(f"/{name}", _file(path, None)) for name, path in page.items()),
            *(Route(f"/{name}", _file(path, "application/octet-stream")) for name, path in data.items()),
            Route("/genome.gzi", lambda _: Response(blocks, media_type="application/octet-stream")),
            Route("/run.json", lambda _: JSONResponse(overview)),
            Route("/features/{name}", features),
            Route("/search", search),
        ],
        middleware=[Middleware(TrustedHostMiddleware, ["127.0.0.1", "localhost"], www_redirect=False)],
        exception_handlers={AnnotError: lambda _, error: PlainTextResponse(str(error), 500)},
    )


def _file(path: Path, media_type: str | None) -> Callable[[Request], Response]:
    def respond(_: Request) -> Response:
        if not path.is_file():
            raise HTTPException(404)
        return FileResponse(path, media_type=media_type)

    return respond


def _closed_block_index(fasta: Path, gzi: Path) -> bytes:
    """igv.js reads no bases from the last block of a .gzi, so it gets one more, at the end of the file."""
    entries = gzi.read_bytes()[8:] + struct.pack("<QQ", fasta.stat().st_size, 2**53)
    return struct.pack("<Q", len(entries) // 16) + entries


def _requested_span(request: Request, run: Run) -> Span:
    query = request.query_params
    try:
        length = run.genome.lengths[query["sequence"]]
        start = min(max(int(query["start"]), 0), length)
        return Span(query["sequence"], start, min(max(int(query["end"]), start), length))
    except (KeyError, ValueError) as error:
        raise HTTPException(400, "Give a sequence of the genome, a start and an end.") from error


def _overview(run: Run) -> dict[str, Any]:
    findings, totals = best_findings(run)
    return {
        "summary": run.summary,
        "genome": run.genome.path.name,
        "isCompressed": run.genome.indexed.gzi is not None,
        "firstSequence": next(
            {"sequence": name, "sequence_length": length}
            for name, length in run.genome.lengths.items()
            if length
        ),
        "genes": None if run.genes is None else Path(run.genes.source.name).name,
        "hasRepaired": run.repaired is not None,
        "tracks": [{"name": name, "label": TRACK_LABELS[name]} for name in run.tracks],
        "signals": [
            {
                "url": run.signals[name].name,
                "label": label,
                "colour": signal_colour(name),
                "isProbability": group.is_probability,
            }
            for group in GROUPS.values()
            for name, label in group.labels.items()
            if name in run.signals
        ],
        "shades": {"+": SHADES[1], "-": SHADES[-1]},
        "shadeLimits": [limit / 1000 for limit in SHADE_LIMITS],
        "findings": [finding._asdict() for finding in findings],
        "totals": totals,
    }
