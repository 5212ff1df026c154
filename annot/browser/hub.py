"""A UCSC track hub in one file, with its description page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import chain
from pathlib import Path
from typing import Any

from annot.browser.signals import GROUPS, signal_colour
from annot.errors import AnnotError
from annot.io.genome import Genome
from annot.io.records import Track
from annot.io.text import excerpt
from annot.io.tracks.readers import open_track
from annot.io.tracks.style import SHADE_LIMITS, SHADES
from annot.io.tracks.twobit import LONGEST_NAME, write_twobit

HUB, PAGE, TWOBIT = "hub.txt", "hub.html", "genome.2bit"

# Settings are pasted into UCSC's pages as they are, so a user's name gets in only if it is this plain.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.|-]*")
_SHORT_LABEL, _LONG_LABEL = 17, 76
_TEXT_FIELDS = ("gene", "verdict", "status", "hexamer")
_FLANK = 2000

Stanza = dict[str, object]


def check_hub(genome: Genome, assembly: str | None) -> None:
    """Refuse, before any work, a hub that could not be written."""
    if assembly is not None and not _PLAIN_NAME.fullmatch(assembly):
        raise AnnotError(f"--assembly {excerpt(assembly)} is no UCSC name: give one such as hg38 or dm6.")
    if assembly is None:
        for name in genome.lengths:
            if len(name.encode()) > LONGEST_NAME:
                raise AnnotError(
                    f"A hub's 2bit file holds names of up to {LONGEST_NAME} bytes: "
                    f"shorten {excerpt(name)} in {genome.path}."
                )


def write_hub(
    folder: Path,
    tracks: Sequence[Track],
    signals: Sequence[str],
    genome: Genome,
    assembly: str | None,
    summary: Mapping[str, Any],
) -> None:
    """Describe the bigBed and bigWig files in `folder`. With no `assembly`, the hub carries the genome."""
    check_hub(genome, assembly)
    name = assembly or re.sub(r"[^A-Za-z0-9]+", "_", genome.path.name.split(".")[0]).strip("_") or "genome"
    title = f"annot {summary['command']} of {name}"
    hub: Stanza = {
        "hub": f"annot_{summary['command']}",
        **_labels(f"annot {summary['command']}", title),
        "useOneFile": "on",
        "email": "nobody@example.invalid",  # UCSC requires one.
        "descriptionUrl": PAGE,
    }
    host: Stanza = {"genome": name}
    if assembly is None:
        write_twobit(folder / TWOBIT, genome)
        host |= {"twoBitPath": TWOBIT, "organism": name, "scientificName": name, "description": name}
        host |= {"htmlPath": PAGE, **_first_view(folder, tracks, genome)}
    listed = chain(map(_track_stanza, tracks), _signal_stanzas(signals))
    stanzas = [hub, host, *(stanza | {"priority": rank} for rank, stanza in enumerate(listed, 1))]
    text = "\n".join("".join(f"{key} {value}\n" for key, value in stanza.items()) for stanza in stanzas)
    (folder / HUB).write_text(text, "utf-8")
    page = "\n".join(_page(title, tracks, signals, summary)) + "\n"
    (folder / PAGE).write_text(page, "ascii", "xmlcharrefreplace")


def _labels(short: str, long: str) -> Stanza:
    if len(long) > _LONG_LABEL:
        long = long[: _LONG_LABEL - 3].rsplit(" ", 1)[0] + "..."
    return {"shortLabel": short[:_SHORT_LABEL].rstrip(), "longLabel": long}


def _first_view(folder: Path, tracks: Sequence[Track], genome: Genome) -> Stanza:
    features = chain.from_iterable(open_track(folder, track.name, folder) or () for track in tracks)
    places = chain((feature[:3] for feature in features), ((name, 0, 0) for name in genome.lengths))
    for sequence, start, end in places:
        if _PLAIN_NAME.fullmatch(sequence) and (length := genome.lengths[sequence]):
            return {"defaultPos": f"{sequence}:{max(start - _FLANK, 0) + 1}-{min(end + _FLANK, length)}"}
    return {}


def _track_stanza(track: Track) -> Stanza:
    names = [field.name for field in track.fields]
    shown = [name for name in (*_TEXT_FIELDS, "probability") if name in names]
    hover = [*shown, "strand"] if "probability" in names else [*shown, "score", "strand"]
    return {
        "track": track.name,
        **_labels(track.label, track.description),
        "type": "bigBed 9 +",
        "bigDataUrl": f"{track.name}.bb",
        "html": PAGE,
        "visibility": "pack",
        "labelFields": ",".join([*shown, "name"]),
        "defaultLabelFields": shown[-1] if shown else "name",
        "itemRgb": "on",
        "filter.score": "0:1000",
        "filterByRange.score": "on",
        "filterLimits.score": "0:1000",
        "filterLabel.score": "Score, from 0 to 1000",
        **{f"filterText.{name}": "*" for name in _TEXT_FIELDS if name in names},
        "mouseOver": ", ".join(f"{name} ${{{name}}}" for name in hover),
    }


def _signal_stanzas(signals: Sequence[str]) -> Iterator[Stanza]:
    for prefix, group in GROUPS.items():
        members = [name for name in group.labels if name in signals]
        if not members:
            continue
        parent = f"{prefix}_signal"
        yield {
            "track": parent,
            **_labels(group.label, group.description),
            "type": "bigWig",
            "compositeTrack": "on",
            "html": PAGE,
            "visibility": "full",
            "maxHeightPixels": "100:24:8",
            **({"viewLimits": "0:1", "autoScale": "off"} if group.is_probability else {"autoScale": "group"}),
            "alwaysZero": "on",
            "windowingFunction": "maximum" if group.is_probability else "mean",
        }
        for name in members:
            yield {
                "track": name.replace(".", "_"),
                "parent": f"{parent} on",
                **_labels(group.labels[name], f"{group.label}: {group.labels[name].split()[-1]}"),
                "type": "bigWig",
                "bigDataUrl": f"{name}.bw",
                "color": signal_colour(name),
            }


def _page(
    title: str, tracks: Sequence[Track], signals: Sequence[str], summary: Mapping[str, Any]
) -> Iterator[str]:
    """A fragment, since UCSC puts it inside a page of its own. Hubs are public, so it names no path."""
    yield f"<h2>Description</h2>\n<p>The tracks of {escape(title)}, made by {escape(summary['program'])}.</p>"
    yield _table(summary.get("counts", {}))
    for track in tracks:
        yield f"<h3>{escape(track.label)}</h3>\n<p>{escape(track.description)}</p>"
        yield _table({field.name: field.description for field in track.fields})
    for group in GROUPS.values():
        if not group.labels.keys().isdisjoint(signals):
            yield f"<h3>{group.label}</h3>\n<p>{group.description}.</p>"
    yield "<h2>Display conventions</h2>"
    yield (
        "<p>The score is 1000 times the probability, or a percentile where the model gives no probability. "
        "A codon's frame is its lowest coordinate, counted from 1, modulo 3.</p>\n<table>"
    )
    for strand, word in ((1, "Plus"), (-1, "Minus")):
        cells = "".join(
            f'<td><span style="color:rgb({colour})">█</span> score from {limit}</td>'
            for colour, limit in zip(SHADES[strand], (0, *SHADE_LIMITS), strict=True)
        )
        yield f"<tr><th>{word} strand</th>{cells}</tr>"
    yield "</table>\n<h2>Methods</h2>"
    yield (
        "<p>These are predictions from sequence alone. Coding scores come from Z-curve features and kernel "
        "partial least squares, after Song et al. (2012). Exon probabilities add splice sites and context. "
        "The enhancer model builds on the oligo kernel method of Mersch et al. (2008).</p>"
    )


def _table(rows: Mapping[str, Any]) -> str:
    def cell(value: Any) -> str:
        return _table(value) if isinstance(value, Mapping) else escape(str(value))

    body = "".join(
        f'<tr><th align="left">{cell(key)}</th><td>{cell(value)}</td></tr>\n' for key, value in rows.items()
    )
    return f"<table>\n{body}</table>"
