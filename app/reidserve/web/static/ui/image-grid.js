// A gallery's images. Each opens to be relabelled, searched with or deleted.

import { call, galleryPath, may } from "../core/api.js";
import { h } from "../core/dom.js";
import * as format from "../core/format.js";
import { link, refresh } from "../core/routes.js";
import { button, field, input } from "./controls.js";
import { ask, askToDelete } from "./dialog.js";
import { linkButton, values } from "./layout.js";
import { paged } from "./paged.js";
import { caption, thumbnail } from "./pictures.js";
import { toast } from "./states.js";

export function imageGrid(gallery, query, none) {
  function render(image) {
    const face = caption(format.identity(image), format.camera(image));
    const attributes = { class: "tile", title: image.filename };
    return button([thumbnail(gallery, image.id), face], () => open(gallery, image), attributes);
  }
  return paged(galleryPath(gallery, "images"), { query, layout: "tiles", render, none });
}

function open(gallery, image) {
  async function change(method, json, outcome) {
    await call(method, galleryPath(gallery, "images", image.id), { json });
    toast(outcome);
    refresh();
  }
  const remove = () =>
    askToDelete(`Delete image ${image.id}?`, "It leaves the gallery and all searches.", () =>
      change("DELETE", undefined, "Image deleted"),
    );
  const readonly = !may("write");
  const details = [
    field("Person", input("identity", { value: image.identity, readonly })),
    field("Camera", input("camera", { value: image.camera, readonly })),
    values("facts", {
      File: image.filename,
      Track: image.track_id,
      Captured: image.captured_at && format.moment(image.captured_at),
      "External id": image.external_id,
      Metadata: image.metadata && JSON.stringify(image.metadata),
    }),
  ];
  const picture = thumbnail(gallery, image.id);
  ask(`Image ${image.id}`, {
    fields: h("div", { class: "details" }, picture, h("div", { class: "stack" }, details)),
    action: !readonly && "Save",
    beside: [
      linkButton("Search with it", link("search", { gallery, image: image.id })),
      !readonly && button("Delete", remove, { class: "danger" }),
    ],
    submit(data) {
      const labels = Object.fromEntries([...data].map(([name, text]) => [name, text || null]));
      return change("PATCH", labels, "Labels saved");
    },
  });
}
