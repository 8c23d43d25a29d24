// Confirming that a probe and a result are one person, and taking it back.

import { call, galleryPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { checkbox, field, input } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { thumbnail } from "../ui/pictures.js";
import { toast } from "../ui/states.js";

export function askToConfirm(gallery, probe, result, done) {
  const own = probe.stored?.identity ?? null;
  const name = result.identity ?? own;
  const differ = own !== null && own !== name;
  const pair = [probe.pictures()[0], thumbnail(gallery, result.image_id)];
  const storing = probe.stored ? "" : "The probe on the left will be stored in the gallery. ";
  const move = `The probe is labelled ${own}. Move it to ${name}`;
  ask("Are these the same person?", {
    fields: [
      h("div", { class: "shots" }, pair),
      h("p", {}, storing, `Both get ${name === null ? "one name" : `the name ${name}`}.`),
      name === null && field("Name", input("identity"), "Left empty, a name is made up."),
      !probe.stored && field("The probe’s camera", input("camera"), "Optional. Training uses it."),
      differ && checkbox(move, { name: "move", value: "true", required: true }),
    ],
    action: "Confirm match",
    async submit(data) {
      const labels = Object.fromEntries(data);
      const form = { ...probe.toConfirm(), ...labels, result_id: result.image_id };
      const confirmation = await call("POST", galleryPath(gallery, "confirmations"), { form });
      toast(`Confirmed as ${confirmation.identity}`);
      await done(confirmation);
    },
  });
}

export async function undo(gallery, confirmation) {
  await call("DELETE", galleryPath(gallery, "confirmations", confirmation.id));
  toast("Confirmation undone");
}
