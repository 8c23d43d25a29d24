// What is said once a person or a gallery has been erased.

import { toast } from "./states.js";

export function reportErased(name, { models, jobs }) {
  const remains = [...models, ...jobs.map((id) => `the running job ${id}`)];
  const note = remains.length ? `. Trained on these images: ${remains.join(", ")}` : "";
  toast(`Deleted ${name}${note}`);
}
