import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { capital, moment, percent } from "../core/format.js";
import { poll } from "../core/poll.js";
import { link } from "../core/routes.js";
import { hasEnded, jobBadge, jobTitle } from "../ui/job-status.js";
import { heading } from "../ui/layout.js";
import { paged } from "../ui/paged.js";
import { empty } from "../ui/states.js";

export function jobsPage(_, signal) {
  function render(job) {
    const line = h("a", { class: "job", href: link("job", { id: job.id }) }, cells(job));
    async function update() {
      const now = await get(`jobs/${job.id}`);
      fill(line, cells(now));
      return hasEnded(now);
    }
    if (!hasEnded(job)) poll(signal, update, (error) => void fill(line, cells(job, error.message)));
    return line;
  }
  const none = empty("No jobs yet", "Imports, training and switches appear here.");
  return [
    heading("Jobs", { about: "They run one at a time, in order." }),
    paged("jobs", { query: { order: "newest" }, layout: "card lines", render, none }),
  ];
}

function cells(job, problem = job.error) {
  const doing = `${capital(job.stage)} · ${percent(job.progress)}`;
  return [
    h("strong", {}, jobTitle(job), h("small", {}, " ", job.galleries.join(", "))),
    h("span", {}, jobBadge(job)),
    h("span", { class: "muted" }, problem ?? (job.state === "running" ? doing : job.model_id)),
    h("small", {}, moment(job.created_at)),
  ];
}
