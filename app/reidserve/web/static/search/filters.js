// A search's options.

import { h } from "../core/dom.js";
import { field, input, select } from "../ui/controls.js";

const GROUPS = [
  ["", "Every image"],
  ["identity", "Each person’s best"],
  ["track", "Each track’s best"],
];
const RATES = [
  ["0.2", "20% of strangers"],
  ["", "The server’s default"],
  ["0.01", "1% of strangers"],
  ["0.001", "0.1% of strangers"],
];

export function searchFilters(gallery, onchange) {
  const cameras = Object.keys(gallery.cameras).map((name) => [name, name]);
  const time = (name) => input(name, { type: "datetime-local" });
  const metadata = h("input", { name: "metadata", placeholder: '{"zone": "north"}' });
  const fields = [
    field("Show", select("group_by", GROUPS)),
    field("Results", select("top_k", [10, 20, 50, 100].map((size) => [size, size]))),
    field("Only camera", select("camera", [["", "Any"], ...cameras])),
    field("Leave out camera", select("exclude_camera", [["", "None"], ...cameras])),
    field("Captured from", time("captured_from")),
    field("Captured before", time("captured_before")),
    field("Metadata", metadata, "A JSON object whose entries must all be equal."),
    field("False matches allowed", select("false_match_rate", RATES, "")),
  ];
  const summary = h("summary", {}, "Filters and options");
  const panel = h("details", {}, summary, h("div", { class: "stack" }, fields));
  return h("form", { onchange, onsubmit: (event) => event.preventDefault() }, panel);
}

/** The form's values for the API. Times are entered in the browser's zone. */
export function searchFields(filters) {
  const fields = Object.fromEntries(new FormData(filters));
  for (const name of ["captured_from", "captured_before"]) {
    fields[name] &&= new Date(fields[name]).toISOString();
  }
  return fields;
}
