"""Write linked features as GFF3: parents before children, and each ID naming one thing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from annot.io.genes.features import Feature, attribute_text
from annot.io.text import gff_escape


class Gff3Rows:
    """Remembers the IDs of earlier sequences, since an ID must be unique in the whole file."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._renamed: Counter[str] = Counter()

    def lines(self, sequence: str, features: Sequence[Feature]) -> Iterator[str]:
        name = gff_escape(sequence)
        ids: dict[Feature, str] = {}
        # Rows may share an ID only as pieces of one feature.
        pieces: dict[tuple[str, ...], str] = {}
        for row in _parents_first(_rejoin(features)):
            parents = ",".join(dict.fromkeys(ids[parent] for parent in row.parents if parent in ids))
            attributes = []
            if row.id:
                strand = row.strand if row.children else ""
                key = (row.id, row.kind, row.origin, strand, parents)
                given = gff_escape(row.id)
                if key not in pieces:
                    pieces[key] = self._unique(given)
                ids[row] = pieces[key]
                attributes.append(f"ID={ids[row]}")
                if ids[row] != given:
                    row.text = attribute_text({"input_id": given} | row.attributes)
            if parents:
                attributes.append(f"Parent={parents}")
            text = ";".join([*attributes, row.text]).rstrip(";") or "."
            yield (
                f"{name}\t{row.origin}\t{row.kind}\t{row.start + 1}\t{row.end}\t"
                f"{row.score}\t{row.strand}\t{row.phase}\t{text}\n"
            )

    def _unique(self, given: str) -> str:
        name = given
        while name in self._taken:
            self._renamed[given] += 1
            name = f"{given}-{self._renamed[given] + 1}"
        self._taken.add(name)
        return name


def _rejoin(features: Sequence[Feature]) -> list[Feature]:
    """Undo the splitting of a row among its parents wherever the copies still agree."""
    kept = []
    firsts: dict[tuple[object, ...], Feature] = {}
    for row in features:
        first = firsts.setdefault((row.shared, row.interval, row.phase, row.text), row) if row.shared else row
        if first is row:
            kept.append(row)
        else:
            first.parents += row.parents
    return kept


def _parents_first(features: list[Feature]) -> Iterator[Feature]:
    """Depth first, and by position among siblings. A row follows the last of its parents."""
    features.sort(key=Feature.order)
    present = set(features)
    below = defaultdict(list)
    waiting: dict[Feature, int] = {}
    for row in features:
        parents = present.intersection(row.parents)
        waiting[row] = len(parents)
        for parent in parents:
            below[parent].append(row)
    roots = [row for row in features if not waiting[row]]
    # What is left after the roots has parents that form a cycle, which is cut where it is entered.
    for root in (*roots, *features):
        stack = [root] if root in waiting else []
        while stack:
            row = stack.pop()
            del waiting[row]
            yield row
            for child in reversed(below.get(row, ())):
                if child in waiting:
                    waiting[child] -= 1
                    if not waiting[child]:
                        stack.append(child)
