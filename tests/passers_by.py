"""Drawn videos that people cross one by one, and their true tracks."""

from tests import drawn_video

FPS = 10
PERIOD_SECONDS = 6
"""How often a person sets out. Each is in view for the first half of that."""


def walks(people):
    starts = range(0, PERIOD_SECONDS * len(people), PERIOD_SECONDS)
    return [
        drawn_video.Walk(person, start, start + PERIOD_SECONDS / 2, to=200)
        for person, start in zip(people, starts, strict=True)
    ]


def write_video(path, people):
    return drawn_video.write_video(path, walks(people), PERIOD_SECONDS * len(people), FPS)


def mot_text(people):
    """A person's id is their number."""
    return "".join(
        "{},{},{},{},48,128\n".format(frame + 1, walk.person, *walk.place(frame / FPS))
        for walk in walks(people)
        for frame in range(walk.start * FPS, round(walk.end * FPS))
    )
