import { call, get, may, segment } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { capital, moment, percent } from "../core/format.js";
import { poll } from "../core/poll.js";
import { button } from "../ui/controls.js";
import { hasEnded, jobBadge, jobTitle } from "../ui/job-status.js";
import { card, heading, muted, row } from "../ui/layout.js";
import { failure, loading, progress } from "../ui/states.js";
import { outcome } from "./outcome.js";

export async function jobPage({ id }, signal) {
  const path = `jobs/${segment(id)}`;
  const first = await get(path);
  const state = h("span", { role: "status" });
  const title = heading(jobTitle(first), {
    about: `Started ${moment(first.created_at)}`,
    actions: state,
  });
  const gauge = h("div", { class: "stack" });
  const cancel = button("Cancel job", () => call("POST", `${path}/cancel`), { class: "danger" });
  const note = muted("The job goes on if you leave this page.");
  const running = card(null, gauge, row(may("write") && cancel, note));
  const body = h("div", { class: "stack" }, hasEnded(first) ? loading() : running);
  const problem = h("div");

  async function update() {
    const job = await get(path);
    fill(problem);
    const shown = jobBadge(job);
    if (shown.textContent !== state.textContent) fill(state, shown);
    if (!hasEnded(job)) {
      const stage = job.state === "queued" ? "Waiting for its turn" : capital(job.stage);
      const text = h("p", { class: "heading" }, h("strong", {}, stage), percent(job.progress));
      fill(gauge, text, progress("Progress", job.progress));
      return false;
    }
    const result = await outcome(job);
    if (document.activeElement === cancel) title.querySelector("h1").focus();
    fill(body, result);
    return true;
  }
  poll(signal, update, (error) => void fill(problem, failure(error)));
  return [title, problem, body];
}
