/** Strings among the children become text nodes, so no name from a file is ever read as HTML. */
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const asHtml = (text) => element("div", {}, text).innerHTML;
export const number = (value) => value.toLocaleString("en-US");
export const place = ({ sequence, start, end }) => `${sequence}:${number(start + 1)}-${number(end)}`;

export async function fetchJson(url) {
  const response = await fetch(url);
  // igv.js shows an error's message as HTML.
  if (!response.ok) throw new Error(asHtml(await response.text()));
  return response.json();
}
