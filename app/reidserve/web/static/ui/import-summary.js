// What an import did, or what a dry run found.

import { h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { muted, values } from "./layout.js";
import { skippedFiles } from "./skipped.js";
import { notice } from "./states.js";

export function importSummary(summary) {
  const ignored = summary.ignored_columns.join(", ");
  const more = summary.people > summary.names.length ? ", …" : "";
  const warned = Object.entries(summary.warnings)
    .map(([code, images]) => `${code.replaceAll("_", " ")} (${number(images)})`)
    .join(", ");
  return [
    values("figures", {
      Images: number(summary.images),
      People: number(summary.people),
      Cameras: number(summary.cameras),
      "Stored before": number(summary.already_stored),
    }),
    summary.names.length > 0 && h("p", {}, `Names: ${summary.names.join(", ")}${more}`),
    summary.relabelled > 0 && h("p", {}, `${count(summary.relabelled, "image")} relabelled.`),
    summary.notes.map((note) => notice("", h("p", {}, note))),
    warned !== "" && h("p", {}, `Stored with a warning, and so harder to match: ${warned}.`),
    muted(`Layout: ${summary.layout}.`, ignored && ` Ignored columns: ${ignored}.`),
    skippedFiles(summary.skipped),
  ];
}
