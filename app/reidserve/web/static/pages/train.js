import { call, getAll } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { go, link } from "../core/routes.js";
import { checkbox, field, form, select } from "../ui/controls.js";
import { card, heading, linkButton, muted } from "../ui/layout.js";
import { empty } from "../ui/states.js";

const SWITCHES = [
  ["shared_identities", "Names are shared", "One name in two galleries is one person."],
  ["fine_tune", "Fine-tune the network", "Much slower, and for research only."],
  ["force", "Switch in any case", "Even if the model is worse or the labels look wrong."],
];
const ADVICE = [
  "Training needs four people who each have two different images.",
  "With 16 people seen by two cameras, it measures itself on people it has held out.",
  "With 48, the default preset also says whether a result is a match, but misses many.",
  "A few hundred give good results.",
];

export async function trainPage({ gallery: asked }) {
  const [galleries, presets] = await Promise.all([getAll("galleries"), presetNames()]);
  const title = heading("Train a model", { about: "Adapt matching to your cameras." });
  if (!galleries.some((gallery) => gallery.image_count)) {
    const start = linkButton("Go to the galleries", link("galleries"), "primary");
    return [title, empty("Nothing to train on", "Add labelled images to a gallery first.", start)];
  }

  function choice(legend, name, hint) {
    const boxes = galleries.map((gallery) => {
      const checked = galleries.length === 1 || gallery.name === asked;
      return checkbox(gallery.name, { name, value: gallery.name, checked }, hint(gallery));
    });
    return h("fieldset", { class: "stack" }, h("legend", {}, legend), boxes);
  }
  const options = [
    field("Preset", select("preset", presets.map((name) => [name, name]), "default")),
    SWITCHES.map(([name, label, hint]) => checkbox(label, { name }, hint)),
  ];
  const fields = [
    choice("Learn from", "galleries", (gallery) => count(gallery.image_count, "image")),
    choice("Then switch", "activate_on", (gallery) => `Now on ${gallery.model_id}`),
    h("details", {}, h("summary", {}, "Options"), h("div", { class: "stack" }, options)),
  ];
  const advice = card(
    "How many labels",
    h("ul", { class: "bullets" }, ADVICE.map((line) => h("li", {}, line))),
    muted(
      "Searches go on meanwhile. ",
      "A gallery keeps its model if the new one is clearly worse or the labels look wrong.",
    ),
  );
  const entry = card(null, form({ fields, action: "Start training", submit }));
  return [title, h("div", { class: "columns" }, entry, advice)];
}

async function presetNames() {
  const { components } = await (await fetch("openapi.json")).json();
  return components.schemas.Training.properties.preset.enum;
}

async function submit(data) {
  if (!data.has("galleries")) throw new Error("Choose at least one gallery to learn from.");
  const json = {
    galleries: data.getAll("galleries"),
    activate_on: data.getAll("activate_on"),
    preset: data.get("preset"),
    ...Object.fromEntries(SWITCHES.map(([name]) => [name, data.has(name)])),
  };
  go("job", { id: (await call("POST", "models", { json })).job_id });
}
