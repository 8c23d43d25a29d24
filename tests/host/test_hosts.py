"""Running in containers and on locked-down machines."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import reidserve
from reidserve.errors import ReidError
from reidserve.host import cores
from reidserve.host.caches import cache_folder
from reidserve.settings import read_settings


def test_a_kubernetes_service_named_reid_does_not_set_the_port(monkeypatch):
    monkeypatch.setenv("REID_PORT", "tcp://10.96.0.7:80")
    assert (read_settings().port, read_settings(port=9000).port) == (8000, 9000)
    monkeypatch.setenv("REID_PORT", "eighty")
    with pytest.raises(ReidError, match="REID_PORT"):
        read_settings()


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/", {"cpu.max": "9900000 100000"}, None),
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("3:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100"}, 4),
        ("3:cpu:/\n0::/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, None),
    ],
)
def test_the_quota_is_read_from_either_version_of_control_groups(
    tmp_path, monkeypatch, membership, files, quota
):
    monkeypatch.setattr(cores, "_visible_cores", lambda: 64)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cores.cpu_quota(tmp_path) == quota


_UNDER_A_QUOTA = """
import importlib, os, reidserve
os.environ.pop("OMP_NUM_THREADS", None)
reidserve.host.cores.cpu_quota = lambda: 1
importlib.reload(reidserve)
import faiss, numpy, threadpoolctl
pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
print(max(reidserve.host.cores.thread_count(), faiss.omp_get_max_threads(), *pools))
"""


def test_threads_follow_the_quota():
    assert subprocess.check_output([sys.executable, "-c", _UNDER_A_QUOTA]) == b"1\n"


_KERNEL = """
import numba
from reidserve.middle import NUMBER

@numba.njit(cache=True)
def number():
    return NUMBER

print(number(), len(number.stats.cache_hits))
"""


def test_kernels_are_cached_with_no_writable_package_or_home_until_a_source_changes(tmp_path):
    package, temporary = tmp_path / "reidserve", tmp_path / "tmp"
    package.mkdir()
    temporary.mkdir()
    for file in Path(reidserve.__file__).parent.glob("*.py"):
        shutil.copy(file, package)
    shutil.copytree(Path(reidserve.__file__).with_name("host"), package / "host")
    (package / "kernel.py").write_text(_KERNEL)
    (package / "middle.py").write_text("from reidserve.constants import NUMBER")
    # Files where the folders would be made keep out even root, whom modes do not.
    (package / "__pycache__").touch()
    (tmp_path / "home").touch()
    variables = {"HOME": tmp_path / "home", "TMPDIR": temporary, "PYTHONPATH": tmp_path}

    def number_and_hits(number):
        (package / "constants.py").write_text(f"NUMBER = {number}")
        command = [sys.executable, "-m", "reidserve.kernel"]
        return subprocess.check_output(command, env=variables, text=True).strip()

    assert [number_and_hits(number) for number in (1, 1, 2)] == ["1 0", "1 1", "2 0"]
    assert list(temporary.rglob("*.nbi"))


def test_a_temporary_cache_that_others_could_write_to_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    folder = cache_folder(Path(os.devnull, "absent"))
    assert folder.parent == tmp_path
    folder.chmod(0o777)
    with pytest.raises(PermissionError, match="TMPDIR"):
        cache_folder()
