"""Rows and attributes of GFF3, GTF and the gene finders' forms in between.

gffutils infers one dialect per file, which gene finders do not keep to, and reads too slowly for GENCODE.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from urllib.parse import unquote

from annot.errors import AnnotError
from annot.io.genes.source import Source
from annot.io.text import excerpt, gff_escape

MAX_ROWS = 50_000_000
MAX_COORDINATE = 2**32 - 1

# Line number, sequence, source, type, 0-based start, end, score, strand, phase, column 9.
Row = tuple[int, str, str, str, int, int, str, str, str, str]
# Values are in GFF3's form: escaped, with commas between several.
Attributes = dict[str, str]

BARE = ""  # The key of a column 9 that is nothing but a name.


class Role(IntEnum):
    EXON = 0
    CDS = 1
    UTR = 2
    STOP = 3
    SELENOCYSTEINE = 4
    DETAIL = 5  # Belongs to a transcript but adds nothing to its structure.
    OTHER = 6


_TYPES = {
    Role.EXON: "exon pseudogenic_exon noncoding_exon so:0000147",
    Role.CDS: "cds so:0000316 einit eterm esngl first initial internal terminal single",
    Role.UTR: "utr five_prime_utr three_prime_utr 5utr 3utr 5'-utr 3'-utr 5'utr 3'utr utr5 utr3",
    Role.STOP: "stop_codon",
    Role.SELENOCYSTEINE: "selenocysteine stop_codon_redefined_as_selenocysteine",
    Role.DETAIL: "intron start_codon tss tts transcription_start_site transcription_end_site",
}
_ROLES = {name: role for role, names in _TYPES.items() for name in names.split()}
_STRANDS = frozenset("+-.?")
_PHASES = frozenset("012.")

_ATTRIBUTE = re.compile(
    r"""([^\s;="]++)\s*+=\s*+(?:"([^"=]*+)"\s*+(?=;|$)|([^;]*+))  # key=value
      | ([^\s;="]++)\s*+"([^"]*+)"                                # key "value"
      | ([^\s;="]++)[ ]++([^\s;][^;]*+)                           # key value
      | ([^\s;][^;]*+)                                            # a name alone
    """,
    re.VERBOSE,
)
_ONE_ATTRIBUTE = re.compile(re.sub(r"\((?!\?)", "(?:", _ATTRIBUTE.pattern), re.VERBOSE)  # Without groups.
_NAME_WITH_SPACES = re.compile(r'(?!\w+_id |transcriptId )[^\s;="#]++(?: [^\s;="#]++)++')
_NOT_YET_ESCAPED = re.compile(r"[\x00-\x1f\x7f=&]|%(?![0-9A-Fa-f]{2})")
_PLAIN_PARENT = re.compile(r"(?:ID=[^;\"]*+;)?Parent=([\w.:|-]++)(?:;|$)")
_PLAIN_TRANSCRIPT_ID = re.compile(
    r'(?:gene_id "[^"]*+"; )(?:gene_version "\d++"; )?transcript_id "([\w.:|-]++)"'
)


def read_rows(source: Source) -> Iterator[Row]:
    """Every feature row, checked."""
    count = 0
    for number, line in enumerate(source.lines(), 1):
        try:
            sequence, origin, kind, first, last, score, strand, phase, text = line.split("\t")
            start, end = int(first) - 1, int(last)
            is_plain = (
                0 <= start < end <= MAX_COORDINATE
                and strand in _STRANDS
                and phase in _PHASES
                and sequence[0] not in "# "
                and sequence[-1] != " "
                and kind[-1] != " " != kind[0]
            )
        except (ValueError, IndexError):
            is_plain = False
        if is_plain:
            yield number, sequence, origin, kind, start, end, score, strand, phase, text.strip()
        elif not (line := line.strip()):
            continue
        elif line.startswith("##FASTA") or (count and line[0] == ">"):
            return
        elif line[0] == "#" or line.startswith(("track ", "browser ")):
            continue
        else:
            try:
                yield _untidy_row(number, line)
            except ValueError as error:
                raise AnnotError(f"{source.name}, line {number}: {error}.") from None
        count += 1
        if count > MAX_ROWS:
            raise AnnotError(f"{source.name} is over the limit of {MAX_ROWS:,} rows: split it by sequence.")


def _untidy_row(number: int, line: str) -> Row:
    if line[0] == ">":
        raise ValueError("this is FASTA, not gene models: give GFF3 or GTF")
    columns = [column.strip() for column in line.split("\t", 8)]
    if len(columns) < 8:
        columns = line.split(None, 8)
    if len(columns) < 8 or not (columns[0] and columns[2]):
        raise ValueError(f"{excerpt(line)} is not a row of GFF3 or GTF, which has nine columns")
    if len(columns) == 8:  # Either the phase or the attributes are missing.
        columns.insert(8 if columns[7] in _PHASES else 7, ".")
    sequence, origin, kind, first, last, score, strand, phase, text = columns
    try:
        start, end = int(first) - 1, int(last)
    except ValueError:
        raise ValueError(
            f"columns 4 and 5 of GFF3 or GTF are whole numbers, not {excerpt(first)} and {excerpt(last)}"
        ) from None
    if not 0 <= start < end:
        raise ValueError(f"the start ({excerpt(first)}) must be at least 1, and not after the end")
    if end > MAX_COORDINATE:
        raise ValueError(f"the end is over the limit of {MAX_COORDINATE:,}")
    if strand not in _STRANDS:
        raise ValueError(f"the strand in column 7 is {excerpt(strand)}, not '+', '-', '.' or '?'")
    text = text.partition("\t#")[0].replace("\t", " ")
    return number, sequence, origin, kind, start, end, score, strand, phase if phase in _PHASES else ".", text


@lru_cache(maxsize=1024)
def role_of(origin: str, kind: str) -> Role:
    if kind == "Exon" and origin.upper() == "SNAP":  # SNAP's word for an internal coding exon.
        return Role.CDS
    return _ROLES.get(kind.lower(), Role.OTHER)


def parse_attributes(text: str) -> Attributes:
    """Column 9 in any mixture of styles. The values of a repeated key are joined."""
    if text.startswith('"') and text.endswith('"'):  # A spreadsheet has quoted the whole column.
        text = text[1:-1].replace('""', '"')
    if _NAME_WITH_SPACES.fullmatch(text):
        return {BARE: gff_escape(text)}
    attributes: Attributes = {}
    for key, value in map(_key_and_value, _ONE_ATTRIBUTE.findall(text)):
        if key is None:
            break
        if value:
            attributes[key] = f"{attributes[key]},{value}" if key in attributes else value
    return attributes


@lru_cache(maxsize=4096)  # Neighbouring rows repeat most of their attributes.
def _key_and_value(text: str) -> tuple[str | None, str]:
    """The key is None where a comment starts."""
    key, quoted, value, gtf_key, gtf_value, loose_key, loose_value, name = _ATTRIBUTE.findall(text)[0]
    if text.startswith("#"):
        return None, ""
    if key and not quoted:
        return key, _NOT_YET_ESCAPED.sub(lambda match: gff_escape(match[0]), value.rstrip())
    value = "" if name == "." else (quoted or gtf_value or loose_value or name).strip()
    return key or gtf_key or loose_key or BARE, gff_escape(value)


def first_value(attributes: Attributes, *keys: str) -> str:
    """The plain text of the first of these keys that is present, else ""."""
    for key in keys:
        if key in attributes:
            return unquote(attributes[key])
    return ""


def parents_of(attributes: Attributes) -> list[str]:
    names = (name.strip() for name in attributes.get("Parent", "").split(","))
    return list(dict.fromkeys(unquote(name) for name in names if name))


def transcript_labels(attributes: Attributes) -> list[str]:
    """What groups an exon or CDS row with the others of its transcripts; nothing if it stands alone."""
    keys = ("transcript_id", "transcriptId", "Transcript", BARE, "gene_id", "name", "ID", "Name")
    return parents_of(attributes) or ([label] if (label := first_value(attributes, *keys)) else [])


def quick_transcript_labels(text: str) -> list[str]:
    """The same from column 9, without parsing all of it where it has one of the two usual layouts."""
    match = _PLAIN_PARENT.match(text) or _PLAIN_TRANSCRIPT_ID.match(text)
    if match and text.find("Parent", match.end()) < 0 and text.find("transcript_id ", match.end()) < 0:
        return [match[1]]
    return transcript_labels(parse_attributes(text))


def lone_label(kind: str, start: int, end: int) -> str:
    """The label of a row that has none."""
    return f"{kind}-{start + 1}-{end}"


def is_gene(kind: str) -> bool:
    return kind.lower().endswith("gene")


def is_transcript(kind: str) -> bool:
    return kind.lower().endswith(("transcript", "rna"))


def own_label(kind: str, attributes: Attributes) -> str:
    """The name by which other rows refer to this one."""
    if is_gene(kind):
        return first_value(attributes, "ID", "gene_id", BARE)
    return first_value(attributes, "ID", *(("transcript_id", BARE) if is_transcript(kind) else ()))
