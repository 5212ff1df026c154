// The sortable table of findings.

import { element, number, place } from "./common.js";

const byText = new Intl.Collator("en", { numeric: true }).compare;

const COLUMNS = [
  { name: "kind", title: "Finding", compare: (a, b) => a.rank - b.rank, cell: badge },
  { name: "gene", title: "Gene", compare: (a, b) => byText(a.gene, b.gene), cell: (finding) => finding.gene },
  {
    name: "locus",
    title: "Start",
    compare: (a, b) => byText(a.sequence, b.sequence) || a.start - b.start,
    cell: ({ sequence, start }) =>
      element("div", {}, element("span", {}, sequence), element("span", {}, `:${number(start + 1)}`)),
  },
  {
    name: "length",
    title: "nt",
    compare: (a, b) => a.end - a.start - (b.end - b.start),
    cell: ({ start, end }) => number(end - start),
  },
  {
    name: "probability",
    title: "Prob.",
    compare: (a, b) => a.probability - b.probability,
    cell: (finding) => finding.probability.toFixed(3),
  },
];

export function badge({ kind }) {
  const node = element("span", { className: "badge" }, kind);
  node.dataset.kind = kind;
  return node;
}

/** Fill the table, and call `onSelect` with each finding that the user picks. */
export function showFindings({ findings, totals }, onSelect) {
  const table = document.querySelector("#findings");
  const filter = document.querySelector("#filter");
  const entries = findings.map((finding, rank) => ({ ...finding, rank, row: row(finding) }));
  const total = Object.values(totals).reduce((sum, count) => sum + count, 0);

  function row(finding) {
    const cells = COLUMNS.map(({ name, cell }) => element("td", { className: name }, cell(finding)));
    const node = element("tr", { tabIndex: 0, title: `${finding.gene} ${place(finding)}` }, ...cells);
    node.onclick = () => {
      table.querySelector("[aria-current]")?.removeAttribute("aria-current");
      node.setAttribute("aria-current", "true");
      onSelect(finding);
    };
    node.onkeydown = (event) => {
      const next = { Enter: node, ArrowDown: node.nextSibling, ArrowUp: node.previousSibling }[event.key];
      if (!next) return;
      event.preventDefault();
      next.focus();
      next.click();
    };
    return node;
  }

  function heading({ name, title, compare }) {
    const node = element("th", { className: name }, element("button", {}, title));
    node.onclick = () => {
      const direction = node.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
      node.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      entries.sort((a, b) => direction * compare(a, b));
      redraw();
    };
    return node;
  }

  function redraw() {
    const wanted = filter.value.trim().toLowerCase();
    const shown = entries.filter(({ kind, gene, sequence }) =>
      `${kind} ${gene} ${sequence}`.toLowerCase().includes(wanted),
    );
    table.tBodies[0].replaceChildren(...shown.map((entry) => entry.row));
    document.querySelector("#shown").textContent = total
      ? `${number(shown.length)} of ${number(total)} findings. Click a row to go there.`
      : "This run has no findings to list.";
  }

  table.tHead.rows[0].append(...COLUMNS.map(heading));
  filter.oninput = redraw;
  redraw();
  entries[0]?.row.setAttribute("aria-current", "true");
}
