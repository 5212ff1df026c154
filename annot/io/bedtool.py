"""annot's own BED files as pybedtools objects."""

from pathlib import Path

from pybedtools import BedTool, create_interval_from_list

from annot.io.text import open_text


def read_bedtool(path: Path) -> BedTool:
    # Given the file itself, pybedtools would drop any sequence whose name begins with "track".
    return BedTool(create_interval_from_list(line.rstrip("\n").split("\t")) for line in open_text(path))
