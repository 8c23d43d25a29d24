import { call, galleryPath, get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { searchFields, searchFilters } from "../search/filters.js";
import { Probe } from "../search/probe.js";
import { resultCard } from "../search/result.js";
import { verdict } from "../search/verdict.js";
import { dropzone } from "../ui/dropzone.js";
import { card, muted } from "../ui/layout.js";
import { empty, failure, loading } from "../ui/states.js";
import { emptyGallery } from "./gallery.js";

const LEGEND =
  "The bars beside a picture give each body stripe’s share of that result’s lead over the " +
  "average candidate. Green, to the right, speaks for the match; orange, to the left, against.";

export async function searchPage(gallery, { image }) {
  if (!gallery.image_count) return emptyGallery(gallery);
  const shots = h("div", { class: "shots" });
  const status = h("div", { role: "status" });
  const results = h("div", { class: "stack" });
  const filters = searchFilters(gallery, search);
  let probe;
  let latest = 0;

  function use(chosen) {
    probe = chosen;
    fill(shots, probe.pictures(), muted(probe.title));
    search();
  }
  async function search() {
    if (!probe) return;
    const turn = ++latest;
    fill(status, loading("Searching…"));
    fill(results);
    try {
      const form = { ...probe.toSearch(), ...searchFields(filters), explain: true };
      const answer = await call("POST", galleryPath(gallery.name, "search"), { form });
      if (turn === latest) show(answer);
    } catch (error) {
      if (turn === latest) fill(status, failure(error, search));
    }
  }
  function show(answer) {
    if (!answer.results.length) {
      fill(status, empty("No results", "No other image passes these filters."));
      return;
    }
    const cards = answer.results.map((result) => resultCard(gallery, probe, result));
    fill(status, verdict(gallery.name, answer));
    fill(results, h("ol", { class: "results" }, cards), h("small", {}, LEGEND));
  }

  const take = (files) => use(new Probe(gallery.name, files));
  const zone = dropzone("Drop a probe, or choose one", "One or more crops of one person.", take);
  const hint = "Drop a crop, or open any stored image and search with it. A probe is not stored.";
  fill(status, empty("Who are you looking for?", hint));
  const stored = image && (await get(galleryPath(gallery.name, "images", image)));
  if (stored) use(new Probe(gallery.name, [], stored));
  const answers = h("div", { class: "stack" }, status, results);
  return h("div", { class: "search" }, card("Probe", shots, zone, filters), answers);
}
