#!/usr/bin/python3
"""Print the home of a JDK of one feature release, installing it if there is none.

Looks in PINSNOOP_JDKS (homes, separated by colons), JAVA_HOME, PATH, /usr/lib/jvm, SDKMAN and
~/.cache/pinsnoop. Installs the distribution's package, or else conda-forge's with micromamba.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pinsnoop"


class Unavailable(Exception):
    """No such JDK is installed, and none could be."""


def candidates() -> Iterator[Path]:
    for variable in ("PINSNOOP_JDKS", "JAVA_HOME"):
        yield from (Path(home) for home in os.environ.get(variable, "").split(":") if home)
    yield from (Path(folder).parent for folder in os.get_exec_path())
    sdkman = Path(os.environ.get("SDKMAN_DIR") or Path.home() / ".sdkman")
    for folder in (Path("/usr/lib/jvm"), sdkman / "candidates/java", CACHE):
        yield from sorted(folder.glob("*"))


def feature_release(home: Path) -> int | None:
    try:
        release = (home / "release").read_text(errors="replace")
    except OSError:
        return None
    match = re.search(r'^JAVA_VERSION="(?:1\.)?(\d+)', release, re.MULTILINE)
    return int(match[1]) if match else None


def find(version: int) -> Path | None:
    for candidate in candidates():
        # The compiler tells a JDK from a JRE, and a link to it leads to the real home.
        javac = candidate / "bin/javac"
        if os.access(javac, os.X_OK):
            home = javac.resolve().parents[1]
            if feature_release(home) == version:
                return home
    return None


def installers(version: int) -> Iterator[list[str]]:
    package = f"openjdk-{version}-jdk-headless"
    if shutil.which("apt-get"):
        apt = ["apt-get", "install", "-y", "--no-install-recommends", package]
        if subprocess.run([*apt, "--simulate"], capture_output=True).returncode == 0:
            yield apt if os.geteuid() == 0 else ["sudo", *apt]
    prefix = str(CACHE / f"jdk-{version}")
    channel = ["--override-channels", "--channel", "conda-forge"]
    yield ["micromamba", "create", "-qy", "--prefix", prefix, *channel, f"openjdk={version}"]


def home_of(version: int) -> Path:
    if home := find(version):
        return home
    failures = []
    for command in installers(version):
        if not shutil.which(command[0]):
            failures.append(f"{command[0]} is missing")
            continue
        print(f"Installing JDK {version}: {' '.join(command)}", file=sys.stderr)
        result = subprocess.run(command, capture_output=True, text=True)
        if home := find(version):
            return home
        failures.append(f"{command[0]} failed: {result.stderr.strip()[-300:]}")
    raise Unavailable(
        f"JDK {version} is not installed, and {', and '.join(failures)}; "
        "install it and add its home to PINSNOOP_JDKS"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", type=int, help="the feature release, such as 21")
    try:
        print(home_of(parser.parse_args().version))
    except Unavailable as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
