import json
import re
import shutil
import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import numpy as np
import pysam
import pytest

from annot.browser import findings, run
from annot.browser.viewer import view
from annot.errors import AnnotError
from annot.io.records import Field, Records, Signal, Track
from annot.io.tracks import SignalWriter, TrackWriter

SEQUENCE = "<u>HLA:01"
GENE = '<img src=x onerror=alert(1)>"&lt;'
LENGTH = 40_000
EXONS = Track(
    "exons",
    "interior_coding_exon",
    "Exons",
    "Exons",
    (Field("probability", "float", "P"), Field("status", "text", "S"), Field("gene", "text", "G")),
)


def make_run(root, formats=("bed", "gff3"), bgzip=False):
    folder = root / "run"
    folder.mkdir()
    genome, genes = root / "genome.fa", root / "genes.gff3"
    genome.write_text(f">{SEQUENCE}\n{'ACGT' * (LENGTH // 4)}\n>bare\nACGT\n")
    genes.write_text(
        "".join(
            f"{SEQUENCE}\tx\texon\t{first}\t{first + 99}\t.\t+\t.\tParent=abc1\n" for first in (9001, 11001)
        )
    )
    starts, scores = np.array([1000, 10_000, 30_000]), np.array([0.99, 0.6, 0.95])
    values = {"probability": scores, "status": ["annotated", "intronic", "intronic"], "gene": ["", "", GENE]}
    with TrackWriter(folder, EXONS, {SEQUENCE: LENGTH}, formats, bgzip=bgzip) as writer:
        writer.write(Records([SEQUENCE] * 3, starts, starts + 150, np.array([1, 1, -1]), scores, values))
    with SignalWriter(folder, "coding.plus0", {SEQUENCE: LENGTH}) as writer:
        writer.write(Signal(SEQUENCE, starts, starts + 150, scores))
    summary = {
        "command": "scan",
        "counts": {"exons": 3},
        "warnings": [GENE],
        "files": [path.name for path in folder.iterdir()],
        "run": {"genome": str(genome), "genes": str(genes), "aliases": None},
    }
    (folder / "summary.json").write_text(json.dumps(summary))
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("view"))


@pytest.fixture(scope="module")
def url(folder):
    with view(folder) as viewer:
        yield viewer.url


def get(url, path, **headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    try:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def get_json(url, path, **query):
    status, body = get(url, f"{path}?{urlencode(query)}")
    assert status == 200
    return json.loads(body)


def test_files_come_in_byte_ranges(url):
    assert get(url, "/genome", Range="bytes=11-14") == (206, b"ACGT")


def test_a_foreign_host_is_refused(url):
    assert get(url, "/run.json", Host="example.org")[0] == 400
    assert get(url, "/run.json", Host="localhost:9000")[0] == 200


@pytest.mark.parametrize("path", ["/notes.txt", "/../genome.fa", "/%2e%2e/genome.fa", "/features/..%2fnotes"])
def test_nothing_but_the_run_is_served(url, folder, path):
    (folder / "notes.txt").write_text("private")
    assert get(url, path)[0] == 404


def test_a_bad_query_is_refused(url):
    assert get(url, "/features/exons?sequence=other&start=0&end=9")[0] == 400
    assert get(url, "/features/exons?sequence=bare&start=x&end=9")[0] == 400


@pytest.mark.parametrize(("kind", "bgzip"), [("gff3", 0), ("gff3", 1), ("bigbed", 0), ("bed", 0), ("bed", 1)])
def test_tracks_are_read_from_any_format_and_the_folder_is_left_alone(tmp_path, kind, bgzip):
    folder = make_run(tmp_path, [kind], bgzip)
    before = set(folder.iterdir())
    with view(folder) as viewer:
        found = get_json(viewer.url, "/features/exons", sequence=SEQUENCE, start=10_150, end=10**12)
        assert get_json(viewer.url, "/features/exons", sequence="bare", start=0, end=4) == []
    gene = GENE.replace(" ", "_") if kind == "bigbed" else GENE
    fields = {} if kind == "bed" else {"probability": "0.95", "status": "intronic", "gene": gene}
    assert [list(feature.values()) for feature in found] == [[SEQUENCE, 30_000, 30_150, "-", 0.95, fields]]
    assert set(folder.iterdir()) == before


def test_findings_are_the_unannotated_exons_best_first_with_their_host_gene(url):
    listed = get_json(url, "/run.json")["findings"]
    assert [(item["gene"], item["probability"]) for item in listed] == [(GENE, 0.95), ("abc1", 0.6)]


def test_a_check_lists_its_least_probable_exons_once_each(tmp_path, monkeypatch):
    monkeypatch.setattr(findings, "MOST_OF_A_KIND", 2)
    folder = make_run(tmp_path, formats=())
    summary = folder / "summary.json"
    summary.write_text(summary.read_text().replace('"scan"', '"check"'))
    rows = [
        (900, "t1", 0.03, "doubtful"),
        (500, "t1", 0.02, "doubtful"),
        (100, "t1", 0.01, "doubtful"),
        (100, "t2", 0.01, "doubtful"),
        (700, "t2", "", "not judged"),
    ]
    (folder / "exons.tsv").write_text(
        "chrom\tstart\tend\tstrand\ttranscript\tprobability\tverdict\n"
        + "".join("\t".join(map(str, (SEQUENCE, at, at + 50, "+", *rest))) + "\n" for at, *rest in rows)
    )
    with view(folder) as viewer:
        overview = get_json(viewer.url, "/run.json")
        drawn = get_json(viewer.url, "/features/verdicts", sequence=SEQUENCE, start=549, end=900)
    assert ([item["start"] for item in overview["findings"]], overview["totals"]) == (
        [100, 500],
        {"doubtful": 3},
    )
    assert [(exon["start"], exon["score"]) for exon in drawn] == [(500, 0.02), (700, None)]


def test_a_moved_genome_can_be_given_but_not_another(tmp_path):
    folder = make_run(tmp_path)
    moved = (tmp_path / "genome.fa").rename(tmp_path / "moved.fa")
    (tmp_path / "genes.gff3").unlink()
    with pytest.raises(AnnotError, match="is gone: give it with --genome"):
        view(folder)
    view(folder, genome=moved).close()
    moved.write_text(">other\nACGT\n")
    with pytest.raises(AnnotError, match="the run's own genome"):
        view(folder, genome=moved)


@pytest.mark.parametrize("name", ["summary.json", "exons.bb", "coding.plus0.bw"])
def test_a_truncated_file_is_named(tmp_path, name):
    path = make_run(tmp_path, ["bigbed"]) / name
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(AnnotError, match=name):
        view(path.parent)


def test_a_bigwig_that_igv_cannot_read_is_left_out_with_a_warning(folder, monkeypatch, caplog):
    monkeypatch.setattr(run, "LARGEST_NAME_INDEX", 10)
    with view(folder) as viewer:
        assert get_json(viewer.url, "/run.json")["signals"] == []
    assert "Left out coding.plus0.bw" in caplog.text


def test_a_busy_port_is_an_error(folder, url):
    with pytest.raises(AnnotError, match="--port"):
        view(folder, port=urlsplit(url).port)


def test_the_command_prints_its_address_and_stops_on_ctrl_c(folder):
    with subprocess.Popen(
        [sys.executable, "-m", "annot", "view", folder],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:") and get(address, "/")[0] == 200
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=20)[1]
    assert process.returncode == 130


@pytest.fixture(scope="module")
def chromium():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(chromium):
    """A page that must log no error, open no dialog and ask nothing of another host."""
    page = chromium.new_page(viewport={"width": 1400, "height": 1100})
    problems = []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda sent: urlsplit(sent.url).hostname == "127.0.0.1" or problems.append(sent.url))
    yield page
    seen = list(problems)
    page.close()
    assert seen == []


def track(page, label):
    return page.locator(".igv-viewport").filter(has=page.get_by_text(label, exact=True))


def wait_for_colour(viewport, colour):
    has_colour = """(viewport, [r, g, b]) => [...viewport.querySelectorAll("canvas")].some((canvas) =>
        canvas.width && canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
            .some((value, i, data) => i % 4 == 0 && value == r && data[i + 1] == g && data[i + 2] == b))"""
    for _ in range(200):
        if viewport.evaluate(has_colour, colour):
            return
        viewport.page.wait_for_timeout(100)
    pytest.fail(f"nothing is drawn in {colour}")


def wait_for_locus(page, ending):
    from playwright.sync_api import expect

    expect(page.locator(".igv-search-input")).to_have_value(re.compile(f"{ending}$"), timeout=20_000)


def test_tracks_draw_and_a_popup_shows_fields_as_text(page, url):
    page.goto(url)
    page.wait_for_selector("#findings tbody tr")
    wait_for_colour(track(page, "Short exons"), [140, 50, 4])
    wait_for_colour(track(page, "Coding +0"), [49, 130, 189])
    exons = track(page, "Short exons")
    exons.click(position={"x": exons.bounding_box()["width"] / 2, "y": 33})
    popup = page.locator(".igv-ui-popover:visible").inner_text()
    assert all(text in popup for text in (GENE, f"{SEQUENCE}:30,001-30,150", "intronic", "0.95"))
    assert page.locator("td.gene").first.inner_text() == GENE
    assert page.locator("img[src=x], u").count() == 0


def test_the_table_sorts_and_filters_and_a_click_or_a_search_moves_the_view(page, url):
    page.goto(url)
    page.get_by_role("button", name="Prob.").click()
    assert page.locator("td.probability").all_inner_texts() == ["0.600", "0.950"]
    wait_for_locus(page, "27,001-33,150")
    page.locator("#filter").fill("ABC")
    page.locator("#findings tbody tr").click()
    wait_for_locus(page, "7,001-13,150")
    wait_for_colour(track(page, "Genes"), [70, 80, 95])
    page.locator(".igv-search-input").fill("abc1")
    page.keyboard.press("Enter")
    wait_for_locus(page, "-12,100")
    assert page.locator("u").count() == 0


def test_a_run_with_no_findings_still_opens(page, tmp_path):
    with view(make_run(tmp_path, formats=())) as viewer:
        page.goto(viewer.url)
        page.get_by_text("no findings").wait_for()
        wait_for_colour(track(page, "Genes"), [70, 80, 95])


def test_the_last_bases_of_a_bgzipped_genome_are_drawn(page, folder, tmp_path):
    pysam.tabix_compress(str(folder.parent / "genome.fa"), str(tmp_path / "genome.fa.gz"))
    with view(folder, genome=tmp_path / "genome.fa.gz") as viewer:
        page.goto(viewer.url)
        page.wait_for_selector("#findings tbody tr")
        page.locator(".igv-search-input").fill("bare")
        page.keyboard.press("Enter")
        wait_for_locus(page, "bare:1-40")
        wait_for_colour(page.locator(".igv-viewport").nth(1), [255, 0, 0])  # T, under the ruler
