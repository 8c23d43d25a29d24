import { call, galleryPath, getAll, may, segment } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { number, percent } from "../core/format.js";
import { go, link } from "../core/routes.js";
import { cmcChart } from "../ui/cmc.js";
import { button, checkbox, downloadButton, field, select } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { card, heading, linkButton, muted, row, table } from "../ui/layout.js";
import { empty } from "../ui/states.js";

const CURVES_AT_FIRST = 3;
const CAVEAT =
  "The share of probes whose match is found by each rank. Each model is measured on its own " +
  "held-out people, and fewer people make an easier test.";

export async function modelsPage() {
  const [models, galleries] = await Promise.all([getAll("models"), getAll("galleries")]);
  models.reverse();
  const about = "Each gallery is served by one model. Switching can always be rolled back.";
  const actions = may("write") && linkButton("Train a model", link("train"), "primary");
  const served = galleries.map((gallery) => servedGallery(gallery, models));
  const inService = card("In service", served.length ? served : muted("There are no galleries."));
  return [
    heading("Models", { about, actions }),
    h("div", { class: "columns" }, card("CMC curves", comparison(models)), inService),
    card("All models", modelTable(models)),
  ];
}

function comparison(models) {
  const curves = models.filter((model) => model.validation).map((model, style) => [model, style]);
  if (!curves.length) return empty("No curves yet", "Training gives a model one, if it validates.");
  const boxes = curves.map(([model], at) => checkbox(model.id, { checked: at < CURVES_AT_FIRST }));
  const chart = h("div");
  const draw = () => fill(chart, cmcChart(curves.filter((_, at) => boxes[at].control.checked)));
  draw();
  const choice = { class: "row", "aria-label": "Models to compare", onchange: draw };
  return [h("fieldset", choice, boxes), chart, h("small", {}, CAVEAT)];
}

function modelTable(models) {
  const rows = models.map(({ id, builtin, preset, people_count: people, validation }) => {
    const share = (value) => (typeof value === "number" ? percent(value, 1) : "–");
    return [
      h("strong", {}, id),
      builtin ? "built in" : (preset ?? "–"),
      people ? number(people) : "–",
      validation ? number(validation.people) : "–",
      share(validation?.rank1),
      share(validation?.cmc[4]),
      share(validation?.mean_average_precision),
      validation?.calibrated ? "Yes" : "No",
      share(validation?.accepted_share),
      !builtin && may("admin") && downloadButton("Export", `models/${segment(id)}/export`, `${id}.zip`),
    ];
  });
  const figures = ["People", "Held out", "Rank-1", "Rank-5", "mAP"];
  return table(["Model", "Preset", ...figures, "Decides", "True matches accepted", "File"], rows);
}

function servedGallery({ name, model_id: current, previous_model_id: previous }, models) {
  const others = models.filter(({ id }) => id !== current).map(({ id }) => [id, id]);
  async function switchTo(model) {
    const job = await call("PUT", galleryPath(name, "model"), { json: { model_id: model } });
    go("job", { id: job.job_id });
  }
  const choose = () =>
    ask(`Switch ${name}`, {
      fields: field("Model", select("model", others), `${current} serves until the job is done.`),
      action: "Switch",
      submit: (data) => switchTo(data.get("model")),
    });
  const rollBack = previous && button(`Roll back to ${previous}`, () => switchTo(previous));
  const actions = may("write") && [button("Switch…", choose), rollBack];
  return heading(name, { about: `On ${current}`, actions, level: "h3" });
}
