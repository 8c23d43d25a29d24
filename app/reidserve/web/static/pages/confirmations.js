import { galleryPath, may } from "../core/api.js";
import { h } from "../core/dom.js";
import { identity, moment } from "../core/format.js";
import { link, refresh } from "../core/routes.js";
import { undo } from "../search/confirm.js";
import { button } from "../ui/controls.js";
import { linkButton, row } from "../ui/layout.js";
import { paged } from "../ui/paged.js";
import { caption, thumbnail } from "../ui/pictures.js";
import { empty } from "../ui/states.js";

export function confirmationsPage({ name: gallery }) {
  function render(confirmation) {
    const pair = [confirmation.probe_id, confirmation.result_id];
    const text = caption(identity(confirmation), moment(confirmation.created_at));
    const action = may("write") && button("Undo", () => undo(gallery, confirmation).then(refresh));
    const pictures = pair.map((id) => thumbnail(gallery, id));
    const side = h("div", { class: "stack" }, h("div", {}, text), row(action));
    return h("div", { class: "card confirmed" }, pictures, side);
  }
  const none = empty(
    "No confirmed matches",
    "Confirm a search’s result, and the next training learns from the pair.",
    linkButton("Search", link("search", { gallery }), "primary"),
  );
  const options = { query: { order: "newest" }, layout: "cards", render, none };
  return paged(galleryPath(gallery, "confirmations"), options);
}
