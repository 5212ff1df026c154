"""Match another file's sequence names to the genome's."""

import logging
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from annot.errors import AnnotError
from annot.io.genome import Genome
from annot.io.text import PathLike, excerpt, open_text


class NameMatcher:
    """Tries the name itself, the alias file, a `chr` more or less, then the whole FASTA header."""

    def __init__(self, genome: Genome, aliases: PathLike | None = None, *, quiet: bool = False) -> None:
        self._genome = genome
        self._resolved: dict[str, str | None] = {}
        self._aliases = self._read_aliases(aliases) if aliases else {}
        self._quiet = quiet
        self.notice = ""

    def resolve(self, name: str) -> str | None:
        """The genome's name for this sequence, or None if there is none or more than one."""
        if name in self._genome.lengths:
            return name
        if name not in self._resolved:
            match = self._resolved[name] = (
                self._aliases.get(name)
                or self._by_short_name.get(_short_name(name))
                or self._by_header.get(_joined(name))
            )
            if match and not (self.notice or self._quiet):
                self.notice = (
                    f"Sequence names differ from the genome's: reading {excerpt(name)} as {excerpt(match)}, "
                    "and others likewise."
                )
                logging.getLogger(__name__).info("%s", self.notice)
        return self._resolved[name]

    def mismatch(self, source: object, names: Iterable[str]) -> AnnotError:
        """The error for names that the genome lacks, with examples from both sides."""
        theirs, ours = (", ".join(map(excerpt, islice(side, 3))) for side in (names, self._genome.lengths))
        return AnnotError(
            f"{source} names sequences ({theirs}) that are not in {self._genome.path.name} ({ours}): "
            "use files of one assembly, or give a UCSC chromAlias file with --aliases."
        )

    def _read_aliases(self, path: PathLike) -> dict[str, str | None]:
        rows = [line.split() for line in open_text(path) if not line.startswith("#")]
        aliases = _unambiguous(
            (alias, name) for row in rows for name in row if name in self._genome.lengths for alias in row
        )
        if all(alias == name for alias, name in aliases.items()):
            raise AnnotError(
                f"{path} has no alias for any sequence of {self._genome.path.name}: "
                "each line should list one sequence's names, separated by tabs."
            )
        return aliases

    @cached_property
    def _by_short_name(self) -> dict[str, str | None]:
        return _unambiguous((_short_name(name), name) for name in self._genome.lengths)

    @cached_property
    def _by_header(self) -> dict[str, str | None]:
        return _unambiguous(zip(map(_joined, self._genome.headers()), self._genome.lengths, strict=True))


def _short_name(name: str) -> str:
    short = name.lower().removeprefix("chr")
    return "m" if short == "mt" else short


def _joined(header: str) -> str:
    """BRAKER puts underscores for a header's spaces and bars."""
    return re.sub(r"[\s|_]+", "_", header).strip("_")


def _unambiguous(pairs: Iterable[tuple[str, str]]) -> dict[str, str | None]:
    names: dict[str, str | None] = {}
    for key, name in pairs:
        names[key] = name if names.get(key, name) == name else None
    return names
