// Warnings about crops that are poor, or are not one person.

import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { table } from "./layout.js";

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
