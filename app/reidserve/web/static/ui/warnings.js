// Warnings about crops that are poor, or are not one person.

import { h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { table } from "./layout.js";
import { notice } from "./states.js";

const SHOWN_AT_ONCE = 10;

/** The files of an upload that were stored with a warning. */
export function warnedFiles(receipts) {
  const rows = receipts
    .filter(({ warnings }) => warnings)
    .map(({ filename, warnings }) => [filename, warnings.map((each) => each.message).join(" ")]);
  if (!rows.length) return null;
  const title = h("summary", {}, `${count(rows.length, "image")} stored with a warning`);
  const open = rows.length <= SHOWN_AT_ONCE;
  return h("details", { open }, title, table(["File", "Warning"], rows));
}

/** How many images of an import have each warning. */
export function warningCounts(counts = {}) {
  const kinds = Object.entries(counts).map(
    ([code, images]) => `${code.replaceAll("_", " ")} (${number(images)})`,
  );
  if (!kinds.length) return null;
  const text = `Stored with a warning, and so harder to match: ${kinds.join(", ")}.`;
  return notice("warn", h("p", {}, text));
}
