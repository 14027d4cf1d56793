"""The few commands of `docker` that docs/containers.md uses, carried out by umoci and runc.

All state is in the current folder. Any other flag is an error.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

RUNC = ["runc", "--root", "containers"]


def name_of(container):
    """runc names a cgroup after it, so it must be unique on the machine."""
    return f"{Path.cwd().name}-{container}"


def load(options):
    os.mkdir("images")
    subprocess.run(["tar", "-xf", options.input, "-C", "images"], check=True)


def configure(config, options):
    process = config["process"]
    rights = [f"CAP_{name}" for name in options.cap_add]
    process["terminal"] = False
    process["args"] = ([options.entrypoint] if options.entrypoint else process["args"])
    process["args"] += options.command
    process["user"] = {"uid": options.user, "gid": options.user}
    process["capabilities"] = dict.fromkeys(["bounding", "effective", "permitted"], rights)
    for source, destination in (volume.split(":") for volume in options.volume):
        mount = {"source": source, "destination": destination, "options": ["rbind", "ro"]}
        config["mounts"].append({"type": "bind", **mount})
    if options.pid:
        other = name_of(options.pid.removeprefix("container:"))
        state = json.loads(subprocess.check_output([*RUNC, "state", other]))
        (namespace,) = (entry for entry in config["linux"]["namespaces"] if entry["type"] == "pid")
        namespace["path"] = f"/proc/{state['pid']}/ns/pid"


def run(options):
    bundle = Path(tempfile.mkdtemp(dir="."))
    subprocess.run(["umoci", "unpack", "--image", f"images:{options.image}", bundle], check=True)
    config = json.loads((bundle / "config.json").read_text())
    configure(config, options)
    (bundle / "config.json").write_text(json.dumps(config))
    os.execvp("runc", [*RUNC, "run", "--bundle", bundle, name_of(options.name or bundle.name)])


def remove_all(_):
    for name in subprocess.check_output([*RUNC, "list", "--quiet"], text=True).split():
        subprocess.run([*RUNC, "delete", "--force", name])


def parse(arguments):
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(required=True)
    loader, runner, remover = map(commands.add_parser, ["load", "run", "remove-all"])
    loader.set_defaults(action=load)
    loader.add_argument("-i", "--input", required=True)
    remover.set_defaults(action=remove_all)
    runner.set_defaults(action=run)
    runner.add_argument("--rm", action="store_true", required=True)
    runner.add_argument("--cap-drop", choices=["ALL"], required=True)
    runner.add_argument("--user", type=int, default=0)
    for flag in ("--name", "--pid", "--entrypoint"):
        runner.add_argument(flag)
    for flag in ("--cap-add", "--volume"):
        runner.add_argument(flag, action="append", default=[])
    runner.add_argument("image")
    runner.add_argument("command", nargs=argparse.REMAINDER)
    return parser.parse_args(arguments)


if __name__ == "__main__":
    options = parse(sys.argv[1:])
    options.action(options)
