// Modal dialogs. The browser keeps focus inside one, closes it on Escape and gives focus back.

import { h } from "../core/dom.js";
import { button, form } from "./controls.js";

/** Takes the options of `form`, and closes once `submit` has succeeded. */
export function ask(title, { submit, beside, ...options }) {
  const cancel = button("Cancel", () => dialog.close(), { autofocus: options.danger });
  const body = form({
    ...options,
    beside: [cancel, beside],
    async submit(data) {
      await submit(data);
      dialog.close();
    },
  });
  const onclose = () => dialog.remove();
  const dialog = h("dialog", { "aria-label": title, onclose }, h("h2", {}, title), body);
  document.body.append(dialog);
  dialog.showModal();
}

export function askToDelete(title, loss, submit) {
  const fields = h("p", {}, `${loss} This cannot be undone.`);
  ask(title, { fields, action: "Delete", danger: true, submit });
}
