"""Redraw docs/view.png from a check of the example: python docs/screenshot.py"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import annot

DOCS = Path(__file__).parent
EXAMPLE = DOCS.parent / "example_data"

with TemporaryDirectory() as folder, sync_playwright() as playwright:
    annot.check(EXAMPLE / "genome.fa.gz", EXAMPLE / "augustus.gff.gz", folder)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
    page = browser.new_page(viewport={"width": 1440, "height": 750})
    with annot.view(folder) as viewer:
        page.goto(viewer.url)
        row = page.locator("#findings tbody tr", has_text="missed").first
        row.click()
        row.evaluate("row => row.closest('.rows').scrollTo(0, (row.sectionRowIndex - 7) * row.offsetHeight)")
        page.wait_for_timeout(2000)
        missed = page.locator(".igv-viewport", has_text="Missed exons")
        missed.click(position={"x": missed.bounding_box()["width"] / 2, "y": 33})
        # Drag the pop-up clear of the tracks.
        popup = page.locator(".igv-ui-popover:visible").bounding_box()
        page.mouse.move(popup["x"] + 50, popup["y"] + 10)
        page.mouse.down()
        page.mouse.move(950 - popup["width"] / 2 + 50, 560, steps=5)
        page.mouse.up()
        page.screenshot(path=DOCS / "view.png")
