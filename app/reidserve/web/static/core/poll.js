// Following something that changes on the server.

const PAUSE_MILLISECONDS = 700;

/** Repeat `step` until it returns true or the page is left. It goes on after a failure. */
export async function poll(signal, step, report) {
  while (!signal.aborted) {
    if (await step().catch(report)) return;
    await new Promise((resume) => setTimeout(resume, PAUSE_MILLISECONDS));
  }
}
