import { fill, h } from "../core/dom.js";
import { number } from "../core/format.js";
import { checkbox, field, select } from "../ui/controls.js";
import { imageGrid } from "../ui/image-grid.js";
import { empty } from "../ui/states.js";
import { emptyGallery } from "./gallery.js";

export function imagesPage(gallery) {
  if (!gallery.image_count) return emptyGallery(gallery);
  const cameras = Object.entries(gallery.cameras).map(([name, images]) => [
    name,
    `${name} (${number(images)})`,
  ]);
  const grid = h("div");
  function show() {
    const none = empty("No images", "None passes these filters.");
    fill(grid, imageGrid(gallery.name, Object.fromEntries(new FormData(filters)), none));
  }
  const filters = h(
    "form",
    { class: "row filters", onchange: show, onsubmit: (event) => event.preventDefault() },
    field("Camera", select("camera", [["", "All cameras"], ...cameras])),
    field("Order", select("order", [["newest", "Newest first"], ["oldest", "Oldest first"]])),
    checkbox("Unlabelled only", { name: "unlabelled", value: "true" }),
  );
  show();
  return [filters, grid];
}
