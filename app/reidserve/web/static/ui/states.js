// What is shown while waiting, where there is nothing, and when something fails or succeeds.

import { h } from "../core/dom.js";
import { muted } from "./layout.js";

const TOAST_MILLISECONDS = 6000;

export const loading = (text = "Loading…") => h("p", { class: "loading", role: "status" }, text);

export function empty(title, about, action) {
  return h("div", { class: "empty" }, h("h2", {}, title), muted(about), action);
}

export function notice(tone, ...children) {
  return h("div", { class: `notice ${tone}`, role: tone === "bad" && "alert" }, children);
}

export function failure(error, retry) {
  const again = retry && h("button", { type: "button", onclick: retry }, "Try again");
  return notice("bad", h("p", {}, error.message), again);
}

/** Without a `share`, the bar shows only that work goes on. */
export const progress = (label, share) => h("progress", { "aria-label": label, value: share });

export function toast(text) {
  const note = h("p", {}, text);
  document.querySelector("#toasts").replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MILLISECONDS);
}
