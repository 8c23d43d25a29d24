import { call, galleryPath, get, may, unlimited } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { go, link } from "../core/routes.js";
import { button, field, input } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { badge, heading, muted, row } from "../ui/layout.js";
import { paged } from "../ui/paged.js";
import { thumbnail } from "../ui/pictures.js";
import { empty } from "../ui/states.js";

const COVER_IMAGES = 6;

export function galleriesPage() {
  const primary = (text) => may("write") && button(text, create, { class: "primary" });
  const about = "A gallery holds the person crops that a search ranks.";
  const first = "Create one, drop in your crops, and search it at once. Training can come later.";
  const title = unlimited() ? "No galleries yet" : "None of this key’s galleries exists yet";
  const none = empty(title, may("write") && first, primary("Create a gallery"));
  return [
    heading("Galleries", { about, actions: primary("New gallery") }),
    paged("galleries", { layout: "cards", render: galleryCard, none }),
  ];
}

function galleryCard({ name, image_count: images, model_id: model }) {
  const cover = h("div", { class: "cover" });
  coverImages(name).then(
    (pictures) => fill(cover, pictures.length ? pictures : muted("Empty")),
    () => fill(cover, muted("No preview")),
  );
  const href = link(images || !may("write") ? "people" : "add", { gallery: name });
  const facts = row(muted(count(images, "image")), badge(model));
  return h("a", { class: "card", href }, cover, h("h2", {}, name), facts);
}

async function coverImages(gallery) {
  const { items } = await get(galleryPath(gallery, "images"), { limit: COVER_IMAGES });
  return items.map((image) => thumbnail(gallery, image.id));
}

function create() {
  ask("New gallery", {
    fields: field("Name", input("name", { required: true })),
    action: "Create",
    async submit(data) {
      const { name } = await call("PUT", galleryPath(data.get("name").trim()));
      go("add", { gallery: name });
    },
  });
}
