// Whether to believe the first result.

import { h } from "../core/dom.js";
import { identity, people, probability } from "../core/format.js";
import { link } from "../core/routes.js";
import { notice } from "../ui/states.js";

const EXTRAPOLATED =
  "It is extrapolated: validation saw too few strangers to measure that rate, so it may be off.";

export function verdict(gallery, answer) {
  const { decision, threshold, model_id: model, results: [first], warnings = [] } = answer;
  const flaws = warnings.map(({ message }) => [h("strong", {}, "Warning: "), message]);
  const say = (tone, title, ...lines) =>
    notice(tone, h("h2", {}, title), [...flaws, ...lines].map((line) => h("p", {}, line)));
  if (warnings.some(({ code }) => code === "not_a_person")) {
    return say("warn", "No match is called for this probe");
  }
  if (decision === "uncalibrated") {
    return say("", "Ranked, without a decision", [
      `Someone always comes first, and ${model} is not calibrated to say if they match. `,
      h("a", { href: link("train", { gallery }) }, "Train a model"),
      " on enough labelled people to get decisions.",
    ]);
  }
  const chance =
    `The first result is this person with probability ${probability(first.probability)}, ` +
    "if the probe was as likely to be a stranger as to be in the gallery.";
  const rate = Number((100 * threshold.false_match_rate).toPrecision(3));
  const caveat = h(
    "small",
    {},
    `The threshold, ${threshold.score.toFixed(2)}, is set so that ${rate}% of strangers are ` +
      `called a match in a search of ${people(threshold.people)}. `,
    threshold.extrapolated && EXTRAPOLATED,
  );
  return decision === "match"
    ? say("good", `Match: ${identity(first)}`, chance, caveat)
    : say("warn", "No match: no result reaches the threshold", chance, caveat);
}
