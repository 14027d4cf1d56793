"""The aarch64 archive, from an empty root under QEMU. `make disttest-aarch64` runs this."""

import json
import shutil
import subprocess

import dist
from harness import BUILD, ROOT, first_app_frame, pins, through

SCRIPT = """
set -e
top=$1 in_root=$2
mkfifo /tmp/output
$top/../service pinning >/tmp/output &
exec 3</tmp/output
read -r ready <&3
unshare --mount sh -c "$in_root" $top /bin/pinsnoop attach $! --source bpf -d 5s -q -o /trace
kill -KILL $!
chroot $top /bin/pinsnoop report /trace --format json >$top/report.json
"""


def test_it_traces_from_an_empty_root(tmp_path):
    top = dist.unpack(tmp_path / "unpacked", "aarch64")
    shutil.copy(BUILD / "dist-aarch64/build/samples/service", top.parent)
    fetch = ["tools/vm/fetch", "aarch64", "root", "bash", "dash", "coreutils", "grep", "mount"]
    root = subprocess.check_output([*fetch, "util-linux"], cwd=ROOT, text=True).strip()
    guest = ["tools/vm/run", "-a", "aarch64", "-r", root, "-w", tmp_path, "-t", "600", "6.1"]
    subprocess.run([*guest, "sh", "-c", SCRIPT, "sh", top, dist.IN_ROOT], cwd=ROOT, check=True)

    pin = through(pins(top / "trace"), "charge_card")[0]
    assert first_app_frame(pin)["file"].endswith("service.c") and not pin["sampled"]
    assert json.loads((top / "report.json").read_text())["sites"]
