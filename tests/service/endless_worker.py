"""`reid`, with a training that reports for ever and an evaluation that hangs.

Run it with the path of `reid` and its arguments.
"""

import runpy
import sys
import threading
import time

from reidserve.service.jobs import steps, watchdog
from reidserve.storage.jobs.arguments import EvaluateArguments, TrainArguments


def train(context, job, progress):
    while True:
        progress(f"attempt {job.attempt}", 0.5)
        time.sleep(0.1)


def evaluate(context, job, progress):
    threading.Event().wait()


if __name__ == "__main__":
    steps.STEPS[TrainArguments] = [steps.Step("training", train)]
    steps.STEPS[EvaluateArguments] = [steps.Step("evaluating", evaluate)]
    watchdog.CANCEL_SECONDS = 2
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
