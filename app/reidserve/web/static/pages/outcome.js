// What a job that has ended came to.

import { galleryPath, get, may, segment } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, people, percent } from "../core/format.js";
import { link } from "../core/routes.js";
import { cmcChart } from "../ui/cmc.js";
import { downloadButton } from "../ui/controls.js";
import { importSummary } from "../ui/import-summary.js";
import { badge, card, linkButton, muted, row, values } from "../ui/layout.js";
import { failure, notice } from "../ui/states.js";

const SUCCESSES = { import: imported, train: trained, switch: switched, evaluate: evaluated };
const UNVALIDATED =
  "It has no validation figures and makes no decisions: too few people have images that differ " +
  "in camera, track or time.";
const LOW_ACCEPTED_SHARE = 0.7;
const MISSES_MANY =
  "So “No match” will often miss somebody who is there: look at the first results too. To miss " +
  "fewer, label more people, narrow searches by camera and time, or search with several shots.";

export function outcome(job) {
  if (job.state === "failed") return failure(new Error(job.error));
  if (job.state === "succeeded") return SUCCESSES[job.kind]?.(job, job.galleries[0]);
  const left = job.kind === "import" ? "The images it had stored are kept." : "Nothing switched.";
  return notice("", h("p", {}, `The job was cancelled. ${left}`));
}

const searchButton = (gallery, kind) => linkButton("Search", link("search", { gallery }), kind);

const modelsButton = () => linkButton("Compare models", link("models"));

async function imported(job, gallery) {
  if (!gallery) return card("Imported", muted("The gallery has been deleted since."));
  if (!may("write")) return card(`Imported into ${gallery}`, row(searchButton(gallery)));
  const summary = await get(galleryPath(gallery, "imports", job.id));
  return card(
    `Imported into ${gallery}`,
    importSummary(summary),
    row(
      linkButton("Browse", link("people", { gallery }), "primary"),
      searchButton(gallery),
      linkButton("Train on it", link("train", { gallery })),
    ),
  );
}

async function trained(job) {
  const model = await get(`models/${segment(job.model_id)}`);
  const { validation } = model;
  const figures = validation && [
    values("figures", {
      "Rank-1": percent(validation.rank1, 1),
      mAP: percent(validation.mean_average_precision, 1),
      "Held out": number(validation.people),
    }),
    muted(
      `A trial model ranked people it had not seen, across ${validation.separation}. `,
      validation.calibrated ? "The model gives decisions." : "They are too few for decisions.",
    ),
    acceptedShare(model),
    cmcChart([[model, 0]]),
  ];
  const switches = job.activations.map(({ gallery, switches, reason }) => {
    const state = switches ? badge("Switched", "good") : badge("Not switched", "warn");
    const title = row(h("h3", {}, gallery), state);
    return h("div", { class: "stack" }, title, h("p", {}, reason), row(searchButton(gallery)));
  });
  const title = `${model.id}, trained on ${people(model.people_count)}`;
  const none = muted("No gallery was to be switched. You can switch one under Models.");
  return h(
    "div",
    { class: "columns" },
    card(title, figures ?? muted(UNVALIDATED), row(modelsButton())),
    card("Galleries", switches.length ? switches : none),
  );
}

function acceptedShare({ validation, people_count: searched }) {
  const share = validation.accepted_share;
  if (typeof share !== "number") return null;
  const isLow = share < LOW_ACCEPTED_SHARE;
  const expected =
    `Searching ${people(searched)} at the default false-match rate of 5%, expect about ` +
    `${percent(share)} of true matches to come first and be called a match.`;
  return notice(isLow ? "warn" : "", h("p", {}, expected, isLow && ` ${MISSES_MANY}`));
}

function switched(job, gallery) {
  const actions = row(gallery && searchButton(gallery, "primary"), modelsButton());
  return card(`${gallery ?? "The gallery"} switched to ${job.model_id}`, actions);
}

function evaluated(job) {
  const report = `evaluations/${job.id}/report.html`;
  return card("Evaluated", row(downloadButton("Save the report", report, `report-${job.id}.html`)));
}
