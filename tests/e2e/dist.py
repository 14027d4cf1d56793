"""What `make dist` leaves in build/."""

import platform
import subprocess

import pytest
from harness import BUILD, pinsnoop

VERSION = pinsnoop("--version").stdout.split()[1]
# Runs a command in the root $0, with /proc and /sys. It needs a mount namespace of its own.
IN_ROOT = 'mount -t proc proc "$0/proc" && mount -t sysfs sysfs "$0/sys" && exec chroot "$0" "$@"'


def packed(suffix, cpu=platform.machine()):
    path = BUILD / f"pinsnoop-{VERSION}-{cpu}{suffix}"
    return path if path.exists() else pytest.skip(f"there is no {path.name}; run make dist")


def unpack(folder, cpu=platform.machine()):
    """Returns the archive's one top folder, with places to mount /proc and /sys."""
    folder.mkdir()
    subprocess.run(["tar", "-xf", packed(".tar.gz", cpu), "-C", folder], check=True)
    (top,) = folder.iterdir()
    assert top.name == f"pinsnoop-{VERSION}-{cpu}"
    for name in ("proc", "sys"):
        (top / name).mkdir()
    return top
