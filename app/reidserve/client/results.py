"""Every record that the client returns. docs/api.md explains their fields."""
# ruff: noqa: F403

from reidserve.records.base import *
from reidserve.records.detection import *
from reidserve.records.evaluations import *
from reidserve.records.galleries import *
from reidserve.records.jobs import *
from reidserve.records.keys import *
from reidserve.records.models import *
from reidserve.records.privacy import *
from reidserve.records.search import *
from reidserve.records.uploads import *
from reidserve.records.videos import *
