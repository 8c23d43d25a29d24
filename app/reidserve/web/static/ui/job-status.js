// How a job is named and how its state looks.

import { capital } from "../core/format.js";
import { badge } from "./layout.js";

const KINDS = { train: "Training", import: "Import", switch: "Switch", evaluate: "Evaluation" };
const TONES = { running: "busy", succeeded: "good", failed: "bad" };

export const jobTitle = (job) => `${KINDS[job.kind] ?? capital(job.kind)} ${job.id}`;

export const jobBadge = (job) => badge(capital(job.state), TONES[job.state]);

export const hasEnded = (job) => !["queued", "running"].includes(job.state);
