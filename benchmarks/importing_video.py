"""How long a video takes to import, against its playing time, and the memory that this needs.

    python -m benchmarks.importing_video vtest.avi [--times 10]

A real server and a real worker run on a temporary data folder. After an import that warms them up,
the video is imported through HTTP, the client and the command line. Then its packets are repeated,
without encoding them again, to make a longer video. Peak memory is read from Linux's /proc.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import cv2

from reidserve.client import Client
from tests.machines.processes import Machine

_WARM_UP_FRAMES = 50


def through_http(client: Client, gallery: str, video: Path) -> None:
    with video.open("rb") as file:
        answer = client.http.post(f"/v1/galleries/{gallery}/videos", files={"file": file})
    job = f"/v1/jobs/{answer.raise_for_status().json()['job_id']}"
    while not client.http.get(job).json()["finished_at"]:
        time.sleep(0.2)


def through_client(client: Client, gallery: str, video: Path) -> None:
    client.wait(client.import_video(gallery, video))


def through_command(client: Client, gallery: str, video: Path) -> None:
    key = client.http.headers["authorization"].removeprefix("Bearer ")
    environment = os.environ | {"REID_API_KEY": key, "REID_URL": str(client.http.base_url)}
    command = [Path(sys.executable).with_name("reid"), "import", gallery, video]
    subprocess.run(command, env=environment, check=True, capture_output=True)


def repeated(video: Path, target: Path, times: int, most_frames: float = float("inf")) -> Path:
    """Copy a video's packets into an AVI file, several times over."""
    source = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
    codec, rate = int(source.get(cv2.CAP_PROP_FOURCC)), source.get(cv2.CAP_PROP_FPS)
    size = int(source.get(cv2.CAP_PROP_FRAME_WIDTH)), int(source.get(cv2.CAP_PROP_FRAME_HEIGHT))
    packets = []
    while len(packets) < most_frames and (read := source.read())[0]:
        packets.append((read[1], source.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME)))
    raw = [cv2.VIDEOWRITER_PROP_RAW_VIDEO, 1]
    writer = cv2.VideoWriter(str(target), cv2.CAP_FFMPEG, codec, rate, size, raw)
    for packet, is_key in packets * times:
        writer.set(cv2.VIDEOWRITER_PROP_KEY_FLAG, is_key)
        writer.write(packet)
    writer.release()
    return target


def peak_megabytes(machine: Machine) -> float:
    """The most memory that the process has held since this was last called."""
    folder = Path("/proc", str(machine.process.pid))
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    (folder / "clear_refs").write_text("5")
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", type=Path)
    parser.add_argument("--times", type=int, default=10, help="the longer video's length")
    arguments = parser.parse_args()
    video, times = arguments.video, arguments.times
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="reid-video-")))

        def start(*command: str) -> Machine:
            machine = Machine(folder / "data", *command, log=folder / command[0], threads=None)
            stack.callback(machine.kill)
            return machine

        server, worker = start("serve", "--no-worker"), start("worker")
        server.await_log("Ready")
        client = stack.enter_context(server.client())

        def measure(name: str, way: Callable[[Client, str, Path], None], path: Path) -> str:
            client.create_gallery(name)
            began = time.perf_counter()
            way(client, name, path)
            seconds = time.perf_counter() - began
            summary = client.video_summary(name, next(client.jobs(newest_first=True)).id)
            return (
                f"| {name} | {summary.seconds:.0f} | {seconds:.1f} | "
                f"{seconds / summary.seconds:.2f} | {summary.tracks} | {summary.images} | "
                f"{peak_megabytes(worker):.0f} | {peak_megabytes(server):.0f} |"
            )

        measure("warm", through_client, repeated(video, folder / "short.avi", 1, _WARM_UP_FRAMES))
        print(
            "| Through | Footage, s | Import, s | Share of playing time | Tracks | Crops | "
            "Worker's peak, MB | Server's peak, MB |\n|---|---|---|---|---|---|---|---|"
        )
        print(measure("HTTP", through_http, video), flush=True)
        print(measure("The client", through_client, video), flush=True)
        print(measure("The command", through_command, video), flush=True)
        longer = repeated(video, folder / "long.avi", times)
        print(measure(f"The command, {times} times the length", through_command, longer))


if __name__ == "__main__":
    main()
