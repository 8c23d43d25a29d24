// Files, dropped or chosen.

import { h } from "../core/dom.js";

export function dropzone(title, about, take) {
  function receive(files) {
    if (files.length) take([...files]);
    chooser.value = ""; // So that the same file can be chosen again.
  }
  const onchange = () => receive(chooser.files);
  const chooser = h("input", { type: "file", multiple: true, class: "unseen", onchange });
  const events = {
    ondragover: () => zone.classList.add("over"),
    ondragleave: () => zone.classList.remove("over"),
    ondrop(event) {
      zone.classList.remove("over");
      receive(event.dataTransfer.files);
    },
  };
  const text = [h("strong", {}, title), h("small", {}, about)];
  const zone = h("label", { class: "dropzone", ...events }, chooser, text);
  return zone;
}
