// The heading and tabs around each page of a gallery.

import { call, galleryPath, get, may } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, people } from "../core/format.js";
import { go, link } from "../core/routes.js";
import { button, downloadButton } from "../ui/controls.js";
import { askToDelete } from "../ui/dialog.js";
import { reportErased } from "../ui/erased.js";
import { heading, linkButton } from "../ui/layout.js";
import { empty } from "../ui/states.js";

const TABS = {
  people: "People",
  images: "Images",
  search: "Search",
  add: "Add",
  confirmations: "Confirmed",
};

/** `page` gets the gallery's record, with its census and a way to `recount`, and the parameters. */
export function inGallery(tab, page) {
  return async (parameters) => {
    const name = parameters.gallery;
    const about = h("span");
    const gallery = { recount };
    async function recount() {
      const paths = [galleryPath(name), galleryPath(name, "census")];
      Object.assign(gallery, ...(await Promise.all(paths.map((path) => get(path)))));
      const cameras = count(Object.keys(gallery.cameras).length, "camera");
      const counts = [count(gallery.image_count, "image"), people(gallery.identity_count), cameras];
      const days = gallery.retention_days;
      if (days) counts.push(`kept for ${count(days, "day")}`);
      fill(about, [...counts, `model ${gallery.model_id}`].join(" · "));
    }
    await recount();

    const actions = [
      may("write") && linkButton("Train", link("train", { gallery: name })),
      may("write") && downloadButton("Export", galleryPath(name, "export"), `${name}.tar`),
      may("admin") && button("Delete gallery", () => remove(gallery), { class: "danger" }),
    ];
    const offered = Object.entries(TABS).filter(([each]) => each !== "add" || may("write"));
    const tabs = offered.map(([each, text]) => {
      const current = each === tab && { "aria-current": "page", "data-start": true };
      return h("a", { href: link(each, { gallery: name }), ...current }, text);
    });
    return [
      heading(gallery.name, { about, actions }),
      h("nav", { class: "tabs", "aria-label": "Gallery" }, tabs),
      await page(gallery, parameters),
    ];
  };
}

export function emptyGallery({ name }) {
  if (!may("write")) return empty("This gallery is empty", "This key cannot add to it.");
  const add = linkButton("Add images", link("add", { gallery: name }), "primary");
  return empty("This gallery is empty", "Add person crops, one by one or as an archive.", add);
}

function remove({ name, image_count: images }) {
  const loss = `It goes with its ${count(images, "image")} and their labels.`;
  askToDelete(`Delete the gallery ${name}?`, loss, async () => {
    reportErased(name, await call("DELETE", galleryPath(name)));
    go("galleries");
  });
}
