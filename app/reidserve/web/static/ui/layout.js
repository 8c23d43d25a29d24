// The pieces that pages are laid out with.

import { h } from "../core/dom.js";

export const muted = (...text) => h("p", { class: "muted" }, text);

export const row = (...children) => h("div", { class: "row" }, children);

export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

export const linkButton = (text, href, kind = "") =>
  h("a", { class: `button ${kind}`, href }, text);

export function heading(title, { about, actions, level = "h1" } = {}) {
  const text = h("div", {}, h(level, { tabindex: -1 }, title), about && muted(about));
  return h("header", { class: "heading" }, text, actions && row(actions));
}

export function card(title, ...children) {
  return h("section", { class: "card stack" }, title && h("h2", {}, title), children);
}

/** Labelled values, as large `figures` or as a list of `facts`. Null ones are left out. */
export function values(kind, entries) {
  const items = Object.entries(entries)
    .filter(([, value]) => value !== null)
    .map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value)));
  return h("dl", { class: kind }, items);
}

/** On a narrow screen each row becomes a block, whose cells repeat their headings. */
export function table(headings, rows) {
  const cell = (content, place) => h("td", { "data-label": headings[place] }, content);
  const head = h("tr", {}, headings.map((text) => h("th", { scope: "col" }, text)));
  const body = rows.map((cells) => h("tr", {}, cells.map(cell)));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, body));
}
