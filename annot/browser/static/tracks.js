// The run's tracks, as igv.js is told to load and draw them.

import { element, fetchJson, place } from "./common.js";

const WIDEST_VIEW = { genes: 10e6, repaired: 10e6, ese: 500e3, ess: 500e3, other: 3e6 };
const POPUP_GRID = "display: grid; grid-template-columns: repeat(3, auto); gap: 3px 20px; margin-top: 6px";
const [INK, ALARM] = ["#1d2733", "#8f1257"];

function colour({ score, strand }, { shades, shadeLimits }) {
  if (score === null) return "rgb(170,170,170)";
  return `rgb(${shades[strand][shadeLimits.filter((limit) => score >= limit).length]})`;
}

function label({ score, fields }) {
  const word = fields.verdict ?? fields.status;
  const isNews = !["supported", "annotated"].includes(word);
  return fields.hexamer ?? [isNews && word, score?.toFixed(2)].filter(Boolean).join(" ");
}

/** A box that points along its strand. igv.js would write its label in the box's colour, however pale. */
function drawRecord(record, firstBase, basesPerPixel, _height, context, options) {
  const row = this.displayMode === "COLLAPSED" ? 0 : record.row;
  const isSquished = this.displayMode === "SQUISHED";
  const top = this.margin + row * (isSquished ? this.squishedRowHeight : this.expandedRowHeight);
  const height = isSquished ? this.featureHeight / 2 : this.featureHeight;
  const left = Math.max((record.start - firstBase) / basesPerPixel, -10);
  const right = Math.max(Math.min((record.end - firstBase) / basesPerPixel, options.pixelWidth + 10), left + 2);
  const [tail, tip] = record.strand === "+" ? [left, right] : [right, left];
  const shoulder = tip + Math.sign(tail - tip) * Math.min(4, (right - left) / 3);
  context.save();
  context.fillStyle = record.color;
  context.beginPath();
  context.moveTo(tip, top + height / 2);
  for (const [x, y] of [[shoulder, 0], [tail, 0], [tail, height], [shoulder, height]]) context.lineTo(x, top + y);
  context.fill();
  const isDoubtful = record.fields.verdict === "doubtful";
  context.font = `${isDoubtful ? "bold " : ""}11px sans-serif`;
  const width = context.measureText(record.name).width;
  const x = (left + right - width) / 2;
  if (options.drawLabel && !isSquished && x > (options.rowLastLabelX[row] ?? -Infinity)) {
    options.rowLastLabelX[row] = x + width + 6;
    context.fillStyle = isDoubtful ? ALARM : INK;
    context.fillText(record.name, x, top + height + 12);
  }
  context.restore();
}

/** igv.js puts a pop-up's text into the page as HTML, so it gets finished, escaped rows. */
function popup(feature) {
  const { strand, score, fields } = feature;
  const facts = { ...(typeof score === "number" && !fields.probability && { score }), ...fields };
  const cell = ([name, value]) => element("div", {}, element("b", {}, name), ` ${value}`);
  const heading = element("b", {}, `${place(feature)} (${strand})`);
  const grid = element("div", { style: POPUP_GRID }, ...Object.entries(facts).map(cell));
  return [{ html: element("div", { style: "padding: 6px" }, heading, grid).outerHTML }];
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
    autoHeight: true,
    minHeight: 64,
    maxHeight: 180,
    margin: 26, // Clears the track's label.
    ...options,
  };
}

export function featureTracks(run) {
  const genes = (name, title) =>
    featureTrack(name, ({ fields }) => ({ name: fields.gene }), { name: title, color: "rgb(70,80,95)" });
  const results = run.tracks.map(({ name, label: title }) =>
    featureTrack(name, (record) => ({ name: label(record), color: colour(record, run) }), {
      name: title,
      render: drawRecord,
      displayMode: ["ese", "ess"].includes(name) ? "COLLAPSED" : "EXPANDED",
    }),
  );
  const [given, repaired] = [genes("genes", "Genes"), genes("repaired", "Repaired genes")];
  return [run.genes && given, ...results, run.hasRepaired && repaired].filter(Boolean);
}

export const signalTracks = (run) =>
  run.signals.map(({ url, label: name, colour: rgb, isProbability }, rank) => ({
    order: 100 + rank, // Below the records.
    type: "wig",
    format: "bigwig",
    url,
    name,
    color: `rgb(${rgb})`,
    height: isProbability ? 30 : 44,
    minHeight: 20,
    ...(isProbability ? { min: 0, max: 1, windowFunction: "max" } : { autoscaleGroup: "activity" }),
  }));
