// The page: the run's summary, and its tracks in igv.js.

import { asHtml, element, fetchJson, number } from "./common.js";
import { badge, showFindings } from "./findings.js";
import { featureTracks, signalTracks } from "./tracks.js";

const FLANK = 3000;
const HIGHLIGHT = "rgba(255, 200, 0, 0.14)";
const COUNT_NAMES = { pieces: "CDS pieces", coding: "coding regions", ese: "enhancers", ess: "silencers" };
const WIDE_SEARCH_BOX = `.igv-current-genome { display: none; }
  .igv-search-container { width: 290px !important; }
  .igv-search-input { width: 100% !important; }`;
const REPAIRS = { insert: "Inserted", remove: "Removed", shift: "Shifted" };

const select = (selector) => document.querySelector(selector);

function showSummary({ summary, genome, genes, shades, shadeLimits }) {
  const title = `annot ${summary.command}`;
  const pair = (name, value) => [element("dt", {}, name.replaceAll("_", " ")), element("dd", {}, value)];
  const tree = (value) =>
    value?.constructor === Object
      ? element("dl", {}, ...Object.entries(value).flatMap(([name, part]) => pair(name, tree(part))))
      : [value ?? "none"].flat().join(", ");
  document.title = `${title}: ${genome}`;
  select("#title").textContent = title;
  select("#inputs").textContent = genes ? `${genes} on ${genome}` : genome;
  select("#summary").append(tree(summary));
  for (const [name, count] of Object.entries(summary.counts ?? {})) {
    select("#counts").append(element("div", {}, ...pair(COUNT_NAMES[name] ?? name, number(count))));
  }
  const ranges = [`under ${shadeLimits[0]}`, ...shadeLimits.map((limit) => `from ${limit}`)];
  for (const [strand, colours] of Object.entries(shades)) {
    const swatch = (colour, i) =>
      element("span", {}, element("i", { style: `background: rgb(${colour})` }), ranges[i]);
    select("#legend").append(element("span", {}, `${strand === "+" ? "Plus" : "Minus"} strand`), ...colours.map(swatch));
  }
}

/** igv.js reads this form whatever a sequence's name holds, provided that it has a colon somewhere. */
const locus = ({ sequence, start, end, sequence_length: length }) =>
  `${sequence}\t${Math.max(start - FLANK, 0) + 1}\t${Math.min(end + FLANK, length)}\t:`;

async function highlight(browser, finding) {
  const { gene, sequence, start, end, probability, edit } = finding;
  const facts = ` ${number(end - start)} nt, probability ${probability.toFixed(3)}.`;
  const repair = edit && ` ${REPAIRS[edit]} in repaired.gff3.`;
  select("#selection").replaceChildren(badge(finding), " ", element("b", {}, gene), facts, repair);
  browser.clearROIs();
  await browser.loadROI({ color: HIGHLIGHT, features: [{ chr: sequence, start, end }] });
}

/** igv.js puts the sequence's name into its ruler as HTML. */
function escapeRulerLabels(browser) {
  const frame = Object.getPrototypeOf(browser.referenceFrameList[0]);
  frame.getMultiLocusLabel = frame.getMultiLocusLabelBPLengthOnly = function () {
    return `&nbsp;${asHtml(this.chr)}&nbsp;`;
  };
}

async function start() {
  const run = await fetchJson("run.json");
  const first = run.findings[0];
  showSummary(run);
  const browser = await igv.createBrowser(select("#igv"), {
    reference: {
      id: "genome",
      name: run.genome,
      fastaURL: "genome",
      indexURL: "genome.fai",
      compressedIndexURL: run.isCompressed ? "genome.gzi" : undefined,
      wholeGenomeView: false,
    },
    locus: locus(first ?? { ...run.firstSequence, start: 0, end: 10 * FLANK }),
    tracks: featureTracks(run),
    search: { url: "search?gene=$FEATURE$", chromosomeField: "sequence" },
    loadDefaultGenomes: false,
    queryParametersSupported: false,
    showIdeogram: false,
  });
  escapeRulerLabels(browser);
  select("#igv").shadowRoot.append(element("style", {}, WIDE_SEARCH_BOX));
  // Apart from the rest, so that a bigWig which igv.js cannot read leaves the page working.
  await browser.loadTrackList(signalTracks(run)).catch(report);
  if (first) await highlight(browser, first);
  // One jump at a time: igv.js rebuilds its columns on each, and two at once would collide.
  let arrived = Promise.resolve();
  let latest;
  showFindings(run, (finding) => {
    latest = finding;
    const jump = async () => {
      if (finding !== latest) return;
      await browser.search(locus(finding));
      await highlight(browser, finding);
    };
    arrived = arrived.then(jump).catch(report);
  });
}

function report(error) {
  select("#selection").textContent = `The viewer failed: ${error.message}`;
  console.error(error);
}

start().catch(report);
