"""The OCI image, and the recipe of docs/containers.md under runc."""

import json
import os
import re
import shlex
import subprocess
import sys
import tarfile

import pytest

import dist
import jvm
from harness import BUILD, ROOT, need_program, needs_root, pins, through

PAGE = (ROOT / "docs/containers.md").read_text()
DOCKER = [sys.executable, "-B", str(ROOT / "tests/e2e/docker.py")]
TAG = f"pinsnoop:{dist.VERSION}"


def block(heading, language):
    return re.search(rf"^## {heading}\n.*?```{language}\n(.*?)```", PAGE, re.S | re.M)[1]


@pytest.fixture
def docker(bench):
    need_program("runc")
    yield DOCKER
    subprocess.run([*DOCKER, "remove-all"], cwd=bench.folder, check=True)


def start_shop(bench, docker):
    """Another user's JVM. It borrows the host's folders, as a JDK's libraries can be in any."""
    home = jvm.home(21)
    classes = jvm.javac(21, [ROOT / "samples/java/Shop.java"])
    folders = filter(os.path.exists, ["/usr", "/etc", jvm.finder.CACHE, home, classes])
    shop = bench.start(
        *docker, "run", "--rm", "--name=shop", "--user=1000", "--cap-drop=ALL",
        *(f"--volume={folder}:{folder}" for folder in folders),
        f"--entrypoint={home}/bin/java", TAG, "-verbose:class", "-cp", classes, "Shop", 100_000,
    )
    shop.expect("Shop$Gateway")


@needs_root
def test_the_docker_recipe(bench, docker):
    dist.packed(".oci.tar")
    (bench.folder / "build").symlink_to(BUILD)
    load, recipe = block("Docker", "sh").replace("-d 30s", "-d 2s").split("\n", 1)
    shell = ["bash", "-ec", f'docker() {{ {shlex.join(docker)} "$@"; }}; eval "$0"']

    bench.start(*shell, load).finish()
    start_shop(bench, docker)
    user = bench.start(*shell, recipe)
    user.finish()

    found = through(pins(bench.folder / "shop.pinsnoop"), "Shop$Gateway.backOff")
    assert found and not any(pin["sampled"] for pin in found)
    assert "(java, OpenJDK 21" in " ".join(user.output.split("Tracing")[0].split())


def test_kubernetes_gets_the_same_capabilities_and_image():
    granted = json.loads(block("Kubernetes", "json"))["securityContext"]["capabilities"]
    assert granted == {"drop": ["ALL"], "add": re.findall(r"-add (\w+)", block("Docker", "sh"))}
    assert f"/{TAG} " in block("Kubernetes", "sh")


def test_an_older_docker_finds_the_same_image():
    with tarfile.open(dist.packed(".oci.tar")) as image:
        def read(name):
            return json.load(image.extractfile(name))

        def blob(entry):
            return "blobs/" + entry["digest"].replace(":", "/")

        (entry,) = read("index.json")["manifests"]
        manifest = read(blob(entry))
        layers = [blob(layer) for layer in manifest["layers"]]
        assert read("manifest.json") == [
            {"Config": blob(manifest["config"]), "RepoTags": [TAG], "Layers": layers}
        ]
