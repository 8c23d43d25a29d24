"""How many cores this process may keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def thread_count() -> int:
    """How many threads to compute on: `OMP_NUM_THREADS`, which a quota sets, or one a core."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return (int(asked) if asked.isdecimal() else 0) or _visible_cores()


def cpu_quota(root: Path = Path("/")) -> int | None:
    """The cores that a container's or a systemd unit's quota allows, if fewer than are visible."""
    cores = min((math.ceil(quota) for quota in _quotas(root) if quota > 0), default=None)
    return cores if cores and cores < _visible_cores() else None


def _visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _quotas(root: Path) -> Iterator[float]:
    """The quotas, in cores, of this process's control group and of the groups above it."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for _, controllers, group in (line.split(":", 2) for line in memberships):
        if not controllers:  # Version 2.
            mount, files = "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, files = "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (root / mount / each for each in (own, *own.parents)):
            # A container sees only some of these folders, and "max" stands for no quota.
            with suppress(OSError, ValueError):
                quota, period = " ".join((folder / name).read_text() for name in files).split()
                yield int(quota) / int(period)
