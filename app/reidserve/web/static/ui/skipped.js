// The files that an upload or an import left out.

import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { table } from "./layout.js";

const SHOWN_AT_ONCE = 10;

export function skippedFiles(skipped) {
  if (!skipped.length) return null;
  const title = h("summary", {}, `${count(skipped.length, "file")} skipped`);
  const rows = skipped.map(({ path, reason }) => [path, reason]);
  const open = skipped.length <= SHOWN_AT_ONCE;
  return h("details", { open }, title, table(["File", "Reason"], rows));
}
