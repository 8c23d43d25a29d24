// A list from the API, a page at a time.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { button } from "./controls.js";
import { failure, loading } from "./states.js";

const PAGE_SIZE = 60;

/** `render` makes an item's node, and `none` stands in for an empty list. */
export function paged(path, { query, layout, render, none }) {
  const list = h("ul", { class: layout });
  const foot = h("div", { class: "more" });
  const whole = h("div", { class: "stack" }, list, foot);

  async function load(cursor) {
    fill(foot, loading());
    try {
      const { items, next_cursor: next } = await get(path, { ...query, cursor, limit: PAGE_SIZE });
      const added = items.map((item) => h("li", {}, render(item)));
      list.append(...added);
      fill(foot, next && button("Show more", () => load(next)));
      if (cursor) added[0]?.querySelector("a, button")?.focus();
      else if (!added.length) fill(whole, none);
    } catch (error) {
      fill(foot, failure(error, () => load(cursor)));
    }
  }
  load();
  return whole;
}
