// Why a result stands where it does.

import { h } from "../core/dom.js";
import { percent } from "../core/format.js";
import { values } from "../ui/layout.js";

const FULL_BAR = 0.4;

const signed = (share) => `${share < 0 ? "−" : "+"}${percent(Math.abs(share))}`;

/** One bar for each stripe, to stand beside the picture from head to feet. */
export function stripeBars({ regions }) {
  const stripes = Object.keys(regions).filter((name) => name.startsWith("stripe"));
  const bars = stripes.sort().map((name, place) => {
    const share = regions[name];
    const style = { width: percent(Math.min(1, Math.abs(share) / FULL_BAR) / 2) };
    const label = h("span", { class: "unseen" }, `Stripe ${place + 1} from the top: `);
    const bar = h("span", { class: share < 0 ? "bar against" : "bar" }, h("i", { style }));
    return h("li", {}, label, signed(share), bar);
  });
  return h("ol", { class: "stripes" }, bars);
}

export function reasons({ regions, ranks }) {
  const places = Object.entries(ranks).map(([name, pair]) => [name, pair.join(" → ")]);
  return h(
    "details",
    {},
    h("summary", {}, "Details"),
    "whole" in regions && values("facts", { "Whole body": signed(regions.whole) }),
    h("small", {}, "Rank before → after DCIA"),
    values("facts", Object.fromEntries(places)),
  );
}
