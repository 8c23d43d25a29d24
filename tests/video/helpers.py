from pathlib import Path


def clip(name):
    """The bytes of a tiny video. `clips/make.sh` says what it shows."""
    return (Path(__file__).with_name("clips") / name).read_bytes()
