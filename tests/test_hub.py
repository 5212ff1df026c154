import re

import numpy as np
import py2bit
import pytest

from annot.browser.hub import check_hub, write_hub
from annot.errors import AnnotError
from annot.io.genome import Genome
from annot.io.records import Field, Records, Track
from annot.io.tracks import SignalWriter, TrackWriter, twobit

TRACK = Track(
    "exons",
    "interior_coding_exon",
    "Short internal coding exons",
    "A description that goes on and on, " * 4,
    (Field("probability", "float", "Probability"), Field("gene", "text", "Gene")),
)
SIGNALS = ["coding.plus0", "coding.minus2", "ese.plus"]
SUMMARY = {
    "command": "scan",
    "program": "annot 0.1.0",
    "counts": {"<img src=x>": 3},
    "run": {"genome": "/private/genome.fa"},
}


def genome_of(path, **sequences):
    path.write_text("".join(f">{name}\n{text}\n" for name, text in sequences.items()))
    return Genome(path)


def hub_stanzas(folder, genome, assembly=None):
    sequence = list(genome.lengths)[-1]
    one = np.array([1])
    with TrackWriter(folder, TRACK, genome.lengths, ["bigbed"]) as writer:
        writer.write(
            Records([sequence], one * 3000, one * 3090, one, one, {"probability": one, "gene": ["A"]})
        )
    for name in SIGNALS:
        with SignalWriter(folder, name, genome.lengths):
            pass
    write_hub(folder, [TRACK], SIGNALS, genome, assembly, SUMMARY)
    stanzas = (folder / "hub.txt").read_text().split("\n\n")
    return [dict(line.split(" ", 1) for line in stanza.splitlines()) for stanza in stanzas]


def test_an_assembly_hub_names_only_files_and_fields_that_exist(tmp_path):
    genome = genome_of(tmp_path / "fly.v2.fa", first="ACGT", second="ACGT" * 1000)
    hub, host, *tracks = stanzas = hub_stanzas(tmp_path, genome)
    assert hub["useOneFile"] == "on"
    assert (host["genome"], host["twoBitPath"], host["defaultPos"]) == (
        "fly",
        "genome.2bit",
        "second:1001-4000",
    )
    for stanza in stanzas:
        for key in stanza.keys() & {"bigDataUrl", "html", "htmlPath", "descriptionUrl", "twoBitPath"}:
            assert (tmp_path / stanza[key]).is_file()
    for track in tracks:
        assert re.fullmatch(r"\w+", track["track"])
        assert len(track["shortLabel"]) <= 17 and len(track["longLabel"]) <= 76
    assert {track["bigDataUrl"] for track in tracks if "parent" in track} == {
        f"{name}.bw" for name in SIGNALS
    }
    assert (tracks[0]["type"], tracks[0]["filterByRange.score"]) == ("bigBed 9 +", "on")
    assert tracks[0]["mouseOver"] == "gene ${gene}, probability ${probability}, strand ${strand}"


def test_a_hosted_assembly_needs_no_2bit(tmp_path):
    _, host, *_ = hub_stanzas(tmp_path, genome_of(tmp_path / "g.fa", chr1="ACGT" * 1000), "hg38")
    assert host == {"genome": "hg38"}
    assert not (tmp_path / "genome.2bit").exists()


def test_users_names_are_never_markup_or_settings(tmp_path):
    hub_stanzas(tmp_path, genome_of(tmp_path / "<b>\nemail x.fa", **{"<i>chr": "ACGT" * 1000}))
    settings, page = (tmp_path / "hub.txt").read_text(), (tmp_path / "hub.html").read_text()
    assert "<" not in settings and settings.count("\nemail") == 1
    assert "&lt;img src=x&gt;" in page
    assert not re.search("<img|<b>|<i>|/private", page)


def test_impossible_hubs_are_refused_before_the_work(tmp_path):
    genome = genome_of(tmp_path / "g.fa", **{"x" * 256: "ACGT"})
    with pytest.raises(AnnotError, match="such as hg38"):
        check_hub(genome, "hg38\ntrack x")
    with pytest.raises(AnnotError, match="255 bytes"):
        check_hub(genome, None)


@pytest.mark.parametrize("piece", [4, 8, 1024])
def test_2bit_keeps_bases_case_and_gaps(tmp_path, monkeypatch, piece):
    monkeypatch.setattr(twobit, "_PIECE", piece)
    sequences = {"a": "NNNNNACGTacgtacgTTGCAUuRYACGTACGTACGTACGTGGCCAAtt", "b": "G", "c": "acgtACGTACGTAAANN"}
    twobit.write_twobit(tmp_path / "g.2bit", genome_of(tmp_path / "g.fa", **sequences))
    file = py2bit.open(str(tmp_path / "g.2bit"), True)
    read = {name: file.sequence(name) for name in file.chroms()}
    assert read == {name: text.translate(str.maketrans("UuRY", "TtNN")) for name, text in sequences.items()}
