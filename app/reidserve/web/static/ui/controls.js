// Buttons, fields and forms.

import { getBlob } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { row } from "./layout.js";
import { failure, toast } from "./states.js";

/** Do a button's work, once at a time. It is not disabled meanwhile, since it would lose focus. */
async function whileBusy(control, work, report) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    report(error);
  } finally {
    control.ariaBusy = null;
  }
}

export function button(text, work, attributes = {}) {
  const onclick = () => whileBusy(control, work, (error) => toast(error.message));
  const control = h("button", { type: "button", onclick, ...attributes }, text);
  return control;
}

export function downloadButton(text, path, filename) {
  return button(text, async () => {
    const href = URL.createObjectURL(await getBlob(path));
    h("a", { href, download: filename }).click();
    URL.revokeObjectURL(href);
  });
}

export function field(label, control, hint) {
  const note = hint && h("small", {}, hint);
  return h("label", { class: "field" }, h("span", {}, label), control, note);
}

export function input(name, attributes = {}) {
  return h("input", { name, autocomplete: "off", maxlength: 256, ...attributes });
}

/** `options` are pairs of a value and its text. */
export function select(name, options, chosen) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", { name }, options.map(option));
}

export function checkbox(label, attributes, hint) {
  const text = h("span", {}, label, hint && h("small", {}, hint));
  return h("label", { class: "check" }, h("input", { type: "checkbox", ...attributes }), text);
}

/** `submit` gets the FormData. What it throws is shown above the buttons. */
export function form({ fields, action, submit, danger = false, beside }) {
  const problem = h("div");
  const send = h("button", { class: danger ? "danger solid" : "primary" }, action);
  function onsubmit(event) {
    event.preventDefault();
    fill(problem);
    const work = () => submit(new FormData(event.target));
    whileBusy(send, work, (error) => fill(problem, failure(error)));
  }
  return h("form", { class: "stack", onsubmit }, fields, problem, row(action && send, beside));
}
