// The page: the run's summary, and its tracks in igv.js.

import { badge, element, number, place, showFindings } from "./findings.js";

const FLANK = 1500;
const WIDEST_VIEW = { genes: 10e6, ese: 500e3, ess: 500e3, other: 3e6 };
const HIGHLIGHT = "rgba(255, 200, 0, 0.18)";

const select = (selector) => document.querySelector(selector);
const asHtml = (text) => element("div", {}, text).innerHTML;

async function fetchJson(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(asHtml(await response.text()));
  return response.json();
}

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
    if (typeof count === "number") select("#counts").append(element("div", {}, ...pair(name, number(count))));
  }
  const ranges = [`under ${shadeLimits[0]}`, ...shadeLimits.map((limit) => `from ${limit}`)];
  for (const [strand, colours] of Object.entries(shades)) {
    const swatch = (colour, i) =>
      element("span", {}, element("i", { style: `background: rgb(${colour})` }), ranges[i]);
    select("#legend").append(element("span", {}, `${strand === "+" ? "Plus" : "Minus"} strand`), ...colours.map(swatch));
  }
}

function colour({ score, strand }, { shades, shadeLimits }) {
  if (score === null) return "rgb(170,170,170)";
  return `rgb(${shades[strand][shadeLimits.filter((limit) => score >= limit).length]})`;
}

function label({ score, fields }) {
  const word = fields.hexamer ?? fields.verdict ?? fields.status;
  return [word, score?.toFixed(2)].filter(Boolean).join(" ");
}

/** igv.js puts a pop-up's text into the page as HTML, so it gets finished, escaped rows. */
function popup(feature) {
  const { strand, score, fields } = feature;
  const rows = Object.entries({
    place: `${place(feature)} (${strand})`,
    ...(typeof score === "number" && !fields.probability && { score }),
    ...fields,
  });
  const line = ([name, value]) => element("div", {}, element("span", {}, name), `\u00a0 ${value}`);
  return rows.map((row) => ({ html: line(row).outerHTML }));
}

function featureTrack(name, decorate, options) {
  async function readFeatures(sequence, start, end) {
    const query = new URLSearchParams({ sequence, start: Math.floor(start), end: Math.ceil(end) });
    const features = await fetchJson(`features/${name}?${query}`);
    return features.map((found) => ({ ...found, chr: sequence, popupData: () => popup(found), ...decorate(found) }));
  }
  return {
    id: name,
    type: "annotation",
    reader: { readFeatures },
    visibilityWindow: WIDEST_VIEW[name] ?? WIDEST_VIEW.other,
    searchable: false,
    margin: 26, // Clears the track's label.
    ...options,
  };
}

function tracks(run) {
  const genes = featureTrack("genes", ({ fields }) => ({ name: fields.gene }), {
    name: "Genes",
    color: "rgb(70,80,95)",
    height: 120,
  });
  const results = run.tracks.map(({ name, label: title }) =>
    featureTrack(name, (feature) => ({ name: label(feature), color: colour(feature, run) }), {
      name: title,
      ...(["ese", "ess"].includes(name) ? { displayMode: "COLLAPSED", height: 58 } : { height: 64 }),
    }),
  );
  const signals = run.signals.map(({ url, label: name, colour: rgb, isProbability }) => ({
    type: "wig",
    format: "bigwig",
    url,
    name,
    color: `rgb(${rgb})`,
    height: isProbability ? 30 : 44,
    minHeight: 20,
    ...(isProbability ? { min: 0, max: 1, windowFunction: "max" } : { autoscaleGroup: "activity" }),
  }));
  return [...(run.genes ? [genes] : []), ...results, ...signals];
}

/** igv.js reads this form whatever a sequence's name holds, provided that it has a colon somewhere. */
const locus = ({ sequence, start, end }) => `${sequence}\t${Math.max(start - FLANK, 0) + 1}\t${end + FLANK}\t:`;

async function highlight(browser, finding) {
  const { gene, sequence, start, end, probability, note } = finding;
  const facts = ` ${number(end - start)} nt, probability ${probability.toFixed(3)}${note && `. ${note}`}`;
  select("#selection").replaceChildren(badge(finding), " ", element("b", {}, gene), facts);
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
    locus: locus(first ?? { sequence: run.firstSequence, start: 0, end: 20 * FLANK }),
    tracks: tracks(run),
    search: { url: "search?gene=$FEATURE$", chromosomeField: "sequence" },
    loadDefaultGenomes: false,
    queryParametersSupported: false,
    showIdeogram: false,
  });
  escapeRulerLabels(browser);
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
