"""A PostgreSQL cluster of one's own, reached through a socket in a temporary folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg

MISSING = "needs PostgreSQL's initdb, on the PATH or in /usr/lib/postgresql/*/bin"


def programs():
    """The folder of PostgreSQL's server programs, if there is one."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


class Cluster:
    def __init__(self, folder, durable):
        self.folder = Path(folder)
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--username=reid", "--auth=trust", "--encoding=UTF8", "--no-sync")
        with (self.folder / "data" / "postgresql.conf").open("a") as settings:
            print(f"listen_addresses = ''\nunix_socket_directories = '{folder}'", file=settings)
            print(f"fsync = {durable}", file=settings)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log")

    def stop(self, mode="immediate"):
        """By default as if it had crashed."""
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def new_database(self):
        """The URL of an empty one."""
        name = f"reid_{uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://reid@/{name}?host={self.folder}"

    def _run(self, program, *arguments):
        command = [programs() / program, "--pgdata", self.folder / "data", *arguments]
        subprocess.run(
            command, user=self._user, cwd=self.folder, stdout=subprocess.DEVNULL, check=True
        )


@contextmanager
def running_cluster(durable=False):
    """Even one that is not `durable` loses nothing, unless the whole machine crashes."""
    with tempfile.TemporaryDirectory(prefix="reid-pg-") as folder:
        cluster = Cluster(folder, durable)
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()
