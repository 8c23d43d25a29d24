// Pictures of people, from the gallery or from a local file.

import { galleryPath, getBlob } from "../core/api.js";
import { h } from "../core/dom.js";

const sources = new WeakMap();
const nearby = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach(load),
  { rootMargin: "400px" },
);

async function load({ target: frame }) {
  nearby.unobserve(frame);
  const image = h("img", { alt: "" });
  try {
    image.src = URL.createObjectURL(await sources.get(frame)());
    await image.decode();
    frame.append(image);
  } catch {
    frame.append(h("small", {}, "No preview"));
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

/** A frame that asks for its blob when it comes near the screen. */
function picture(source) {
  const frame = h("span", { class: "picture" });
  sources.set(frame, source);
  nearby.observe(frame);
  return frame;
}

export const preview = (file) => picture(() => file);

export const thumbnail = (gallery, id) =>
  picture(() => getBlob(galleryPath(gallery, "images", id, "thumbnail")));

export const caption = (title, detail) => [h("strong", { title }, title), h("small", {}, detail)];
