// CMC curves: the share of probes whose match is found by each rank.

import { h, svg } from "../core/dom.js";
import { percent } from "../core/format.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [480, 270, 54, 468, 12, 226];
const STYLES = 6;

/** Each curve is a model with validation, and a number that picks its colour and dashes. */
export function cmcChart(curves) {
  const ranks = Math.max(2, ...curves.map(([model]) => model.validation.cmc.length));
  const lowest = Math.min(0.8, ...curves.map(([model]) => model.validation.cmc[0]));
  const floor = Math.floor(lowest * 5) / 5;
  const x = (rank) => LEFT + ((rank - 1) / (ranks - 1)) * (RIGHT - LEFT);
  const y = (share) => BOTTOM - ((share - floor) / (1 - floor)) * (BOTTOM - TOP);
  const label = (text, left, top, anchor = "middle") =>
    svg("text", { x: left, y: top, "text-anchor": anchor }, text);

  const grid = [0, 1, 2, 3, 4].map((step) => {
    const share = floor + (step / 4) * (1 - floor);
    const line = svg("line", { x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) });
    return [line, label(percent(share), LEFT - 8, y(share) + 4, "end")];
  });
  const ticks = Array.from({ length: ranks }, (_, place) => place + 1)
    .filter((rank) => ranks <= 10 || rank === 1 || rank % 5 === 0)
    .map((rank) => label(rank, x(rank), BOTTOM + 20));
  const lines = curves.map(([{ id, validation }, style]) => {
    const points = validation.cmc.map((share, place) => [x(place + 1), y(share)]);
    const dots = points.map(([cx, cy], place) => {
      const tip = `${id}, rank ${place + 1}: ${percent(validation.cmc[place], 1)}`;
      return svg("circle", { cx, cy, r: 2.5 }, svg("title", {}, tip));
    });
    return svg("g", series(style), svg("polyline", { points: points.join(" ") }), dots);
  });
  const legend = curves.map(([model, style]) => {
    const sample = svg("polyline", { points: "0,5 28,5" });
    return h("span", {}, svg("svg", { width: 28, height: 10, ...series(style) }, sample), model.id);
  });

  const about = `CMC curves of ${curves.map(([model]) => model.id).join(", ")}`;
  const frame = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": about };
  const axis = label("Rank", (LEFT + RIGHT) / 2, HEIGHT - 4);
  const plot = svg("svg", frame, grid, ticks, axis, lines);
  return h("figure", { class: "chart" }, plot, h("figcaption", { class: "row" }, legend));
}

const series = (style) => ({ class: `series series-${style % STYLES}` });
