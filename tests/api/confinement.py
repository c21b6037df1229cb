"""A daemon with mounts of its own, which no other process sees."""

import subprocess

import pytest
from client import Daemon

CONFINED = "unshare --map-root-user --mount"


def confined_daemon(binary, folder, mounts, *flags):
    """`mounts` is shell, without single quotes, that runs in the folder before the daemon."""
    if subprocess.run([*CONFINED.split(), "mount", "-t", "tmpfs", "disk", folder]).returncode:
        pytest.skip("this system lets no one have mounts of their own")
    script = folder / "serve"
    script.write_text(f"#!/bin/sh\nexec {CONFINED} sh -ec '{mounts}; exec {binary} $*' - $*")
    script.chmod(0o755)
    return Daemon(folder, *flags, binary=script)
