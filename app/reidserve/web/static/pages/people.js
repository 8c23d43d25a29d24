import { galleryPath } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { link } from "../core/routes.js";
import { field, input } from "../ui/controls.js";
import { linkButton, row } from "../ui/layout.js";
import { paged } from "../ui/paged.js";
import { caption, thumbnail } from "../ui/pictures.js";
import { empty } from "../ui/states.js";
import { emptyGallery } from "./gallery.js";

const TYPING_MILLISECONDS = 200;

export function peoplePage(record) {
  const gallery = record.name;
  if (!record.image_count) return emptyGallery(record);
  if (!record.identity_count) {
    const browse = linkButton("Browse the images", link("images", { gallery }), "primary");
    return empty("No one is named yet", "Label an image, or confirm a match.", browse);
  }

  function render({ name, cover_image_id: cover, image_count: images }) {
    const face = [thumbnail(gallery, cover), caption(name, count(images, "image"))];
    return h("a", { class: "tile", href: link("person", { gallery, name }) }, face);
  }
  const list = h("div");
  function show() {
    const options = { query: { contains: text.value }, layout: "tiles", render };
    const none = empty("No one found", `No name contains “${text.value}”.`);
    fill(list, paged(galleryPath(gallery, "identities"), { ...options, none }));
  }
  let pause;
  function oninput() {
    clearTimeout(pause);
    pause = setTimeout(show, TYPING_MILLISECONDS);
  }
  const text = input("contains", { type: "search", oninput });
  show();
  return [row(field("Find by name", text)), list];
}
