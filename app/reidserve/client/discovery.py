"""Finding the server and its key from the settings that `reid serve` reads."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from reidserve.client.calls import Client
from reidserve.client.connection import is_loopback, parse_url
from reidserve.errors import ReidError
from reidserve.settings import Settings, find_api_key, read_settings

_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}
"""Where to reach a server that listens on every address."""


@dataclass(frozen=True)
class Access:
    url: str
    key: str = field(repr=False)
    key_source: str


def find_access(url: str | None = None, data_dir: Path | None = None) -> Access:
    """Find the server's URL and key. The data folder's key is sent only to a loopback address."""
    settings = read_settings(data_dir=data_dir)
    url = url or os.environ.get("REID_URL") or _served_url(settings)
    if settings.api_key is not None:
        return Access(url, find_api_key(settings), "REID_API_KEY")
    if not is_loopback(parse_url(url)):
        raise ReidError(
            f"{url} is not a loopback address, so the key in {settings.key_file} is not sent "
            "there. Set REID_API_KEY to that server's key."
        )
    return Access(url, find_api_key(settings), str(settings.key_file))


def connect(url: str | None = None, data_dir: Path | None = None) -> Client:
    """A client for the server that the arguments name, or else the REID_* variables."""
    access = find_access(url, data_dir)
    return Client(access.url, access.key)


def _served_url(settings: Settings) -> str:
    host = _LOOPBACK_OF.get(settings.host, settings.host)
    return f"http://[{host}]:{settings.port}" if ":" in host else f"http://{host}:{settings.port}"
