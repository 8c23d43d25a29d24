// One ranked image.

import { may } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import * as format from "../core/format.js";
import { link } from "../core/routes.js";
import { button } from "../ui/controls.js";
import { badge, row } from "../ui/layout.js";
import { thumbnail } from "../ui/pictures.js";
import { askToConfirm, undo } from "./confirm.js";
import { reasons, stripeBars } from "./explanation.js";

export function resultCard({ name: gallery, recount }, probe, result) {
  const { explanation, probability } = result;
  const who = h("h3");
  const mark = h("span");
  let confirmed = null;

  function draw() {
    const name = confirmed?.confirmation.identity ?? result.identity;
    const href = link("person", { gallery, name });
    fill(who, name === null ? format.identity(result) : h("a", { href, title: name }, name));
    fill(mark, confirmed ? badge("Confirmed", "busy") : result.match && badge("Match", "good"));
    fill(action, confirmed ? "Undo" : "Confirm");
  }
  function settle(state) {
    confirmed = state;
    draw();
    return recount();
  }
  function confirm() {
    askToConfirm(gallery, probe, result, (confirmation) => {
      const before = probe.stored;
      probe.stored = { id: confirmation.probe_id, identity: confirmation.identity };
      return settle({ confirmation, before });
    });
  }
  async function takeBack() {
    await undo(gallery, confirmed.confirmation);
    probe.stored = confirmed.before;
    await settle(null);
  }
  const action = button(null, () => (confirmed ? takeBack() : confirm()));
  draw();

  const picture = [thumbnail(gallery, result.image_id), explanation && stripeBars(explanation)];
  const chance = probability !== null && [format.probability(probability), " · "];
  return h(
    "li",
    { class: `card result ${result.match ? "matched" : ""}` },
    row(h("span", { class: "rank" }, result.rank), mark),
    h("div", { class: "explained" }, picture),
    h(
      "div",
      {},
      who,
      h("small", {}, format.camera(result)),
      result.captured_at && h("small", {}, format.moment(result.captured_at)),
      h("p", {}, chance, `score ${result.score.toFixed(2)}`),
    ),
    explanation && reasons(explanation),
    may("write") && action,
  );
}
