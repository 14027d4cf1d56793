"""The archive of `make dist`: from a root that holds nothing else, and on a host."""

import os
import re
import shlex
import shutil
import subprocess
import tarfile
import urllib.request

import pytest

import dist
from harness import (
    BUILD, PATIENCE, PROGRAMS, ROOT, SERVICE, first_app_frame, needs_root, pins, pinsnoop, through,
)
from test_top import terminal  # noqa: F401

LICENCES = "share/doc/pinsnoop/licences"
TAG_LIBRARY = "lib/libpinsnoop-tag.so.1"


@pytest.fixture
def top(bench):
    return dist.unpack(bench.folder / "unpacked")


def alone(top):
    return ["unshare", "--mount", "sh", "-c", dist.IN_ROOT, top, "/bin/pinsnoop"]


def run_alone(top, *args, **options):
    program, *rest = alone(top)
    return pinsnoop(*rest, *args, program=program, **options)


@needs_root
def test_it_traces_and_serves_metrics_from_an_empty_root(bench, top):
    service = bench.start(SERVICE, "pinning").expect("ready")
    options = ["--source", "bpf", "--listen", "127.0.0.1:0", "-o", "/trace"]
    tracer = bench.start(*alone(top), "attach", service.pid, *options).expect("call_gateway")
    url = re.search(r"http://127\S+/metrics", tracer.output)[0]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metrics = direct.open(url, timeout=PATIENCE).read().decode()
    name = open(f"/proc/{tracer.pid}/comm").read()
    tracer.interrupt()

    pin = through(pins(top / "trace"), "charge_card")[0]
    assert first_app_frame(pin)["file"].endswith("service.c") and not pin["sampled"]
    assert "pinsnoop_lost_total" in metrics and name == "pinsnoop\n"
    without_proc = pinsnoop(top, "/bin/pinsnoop", "report", "/trace", program="chroot")
    assert "call_gateway" in without_proc.stdout


@needs_root
def test_it_runs_a_command_as_a_user_that_an_empty_root_does_not_know(bench, top):
    shutil.copy(PROGRAMS / "frames-static", top / "app")
    under_sudo = {**os.environ, "SUDO_UID": "4242", "SUDO_GID": "4242"}
    top.chmod(0o777)
    run_alone(top, "run", "--carriers", "main", "-o", "/trace", "--", "/app", env=under_sudo)

    names = {frame["function"] for pin in pins(top / "trace") for frame in pin["frames"]}
    assert any("::" in name for name in names if name), "C++ names are demangled"
    assert (top / "trace").stat().st_uid == 4242


@needs_root
def test_top_draws_in_an_empty_root(bench, top, terminal):  # noqa: F811
    service = bench.start(shutil.copy(SERVICE, bench.folder / "café"), "pinning").expect("ready")
    command = [*alone(top), "top", service.pid]
    terminal.tmux("new-session", "-d", "-x", 120, "-y", 30, shlex.join(map(str, command)))
    assert "café" in terminal.expect("MUTEX +call_gateway")


@needs_root
def test_through_a_link_it_preloads_its_own_tag_library(bench, top):
    link, threads = bench.folder / "link", bench.folder / "threads"
    link.symlink_to(top / "bin/pinsnoop")
    source = ROOT / "tests/programs/outside_threads.c"
    subprocess.run(["cc", "-g", source, "-o", threads], check=True)
    traced = bench.run(threads, options=["--mutexes"], program=link)
    assert ["plain_lock"] in [each["locks"] for pin in pins(traced.trace) for each in pin["frames"]]


def test_its_tag_library_has_its_note_where_the_tracer_looks(top):
    headers = subprocess.check_output(["readelf", "-lW", top / TAG_LIBRARY], text=True)
    notes = re.findall(r"NOTE +(\w+) (\w+)", headers)
    assert notes and all(int(offset, 16) == int(address, 16) for offset, address in notes)


def test_a_glibc_too_old_for_the_tag_library_is_named(bench, top):
    library = top / TAG_LIBRARY
    library.write_bytes(library.read_bytes().replace(b"GLIBC_2.34", b"GLIBC_9.99"))
    refused = bench.run("true", options=["--mutexes"], program=top / "bin/pinsnoop", status=3)
    assert "glibc 2.34 or later" in refused.stderr and not refused.trace.exists()


@needs_root
def test_it_finds_a_user_through_the_hosts_nss_module(bench, top):
    script = f"""
        cc -shared -fPIC -o libnss_directory.so.2 {ROOT}/tests/programs/nss_directory.c
        echo 'passwd: files absent directory' >nsswitch.conf
        mount -t tmpfs none /var/cache
        /sbin/ldconfig -X -f /dev/null -C ld.so.cache "$PWD"
        for name in nsswitch.conf ld.so.cache; do mount --bind $name /etc/$name; done
        SUDO_UID=4242 exec "$@"
    """
    host = ["unshare", "--mount", "sh", "-ec", script, "sh"]
    options = {"program": top / "bin/pinsnoop", "prefix": host, "cwd": bench.folder}
    assert bench.run("printenv", "HOME", **options).stdout == "/home/ada\n"


@pytest.mark.parametrize("own", [False, True], ids=["unset", "set"])
def test_the_users_environment_is_for_the_command_alone(bench, top, own):
    environment = {"PATH": os.environ["PATH"]}
    if own:
        (bench.folder / "libglib-2.0.so.0").write_text("the host's, and of no use")
        environment |= {
            "LD_LIBRARY_PATH": str(bench.folder),
            "LD_PRELOAD": str(PROGRAMS / "other_kernel.so"),
            "KERNEL_RELEASE": "0.0-preloaded",
            "LC_ALL": "xx_XX.KOI8-R",
            "LOCPATH": "",
        }
    options = {"program": top / "bin/pinsnoop", "env": environment}
    printed = bench.run("env", options=["--source", "proc"], **options).stdout

    assert dict(line.split("=", 1) for line in printed.splitlines()) == environment
    assert "preloaded" not in pinsnoop("doctor", **options).stdout


def test_a_copied_launcher_says_what_is_wrong(bench, top):
    result = pinsnoop("--version", program=bench.share(top / "bin/pinsnoop"), status=3)
    assert "keep the unpacked folder whole" in result.stderr


def test_every_library_has_its_licence_and_exact_source(top):
    lines = (top / LICENCES / "SOURCES").read_text().splitlines()
    sources = dict(line.split()[0].split("=") for line in lines)
    names = ["libiberty.a", *(path.name for path in (top / "bundled").glob("*.so.*"))]
    folder = f"/lib/{os.uname().machine}-linux-gnu"
    paths = [f"{usr}{folder}/{name}" for usr in ("", "/usr") for name in names]
    owners = subprocess.run(["dpkg-query", "-S", *paths], capture_output=True, text=True).stdout
    packages = re.findall(r"^(\S+): ", owners, re.M)
    fields = ["-W", "-f", "${source:Package} ${source:Version}\n"]
    built_from = subprocess.check_output(["dpkg-query", *fields, *packages], text=True)

    assert dict(map(str.split, built_from.splitlines())) == sources
    assert len(packages) == len(names)
    assert {"glibc", "glib2.0", "elfutils", "libiberty", "libmicrohttpd"} <= sources.keys()
    for source in sources:
        notice = (top / LICENCES / f"{source}.copyright").read_text()
        for text in re.findall(r"/usr/share/(common-licenses/[\w.-]*\w)", notice):
            assert (top / LICENCES / text).exists()


def test_the_lgpl_parts_can_be_replaced_as_the_notice_says(top):
    for name in ("README", "launcher.c"):
        (command,) = re.findall(r"cc -.*", (top / LICENCES / name).read_text())
        shutil.copy(top / LICENCES / "launcher.c", top)
        subprocess.run(command.split(), cwd=top, check=True)
    (top / "bundled/libiberty.so").unlink()
    assert "libiberty.so" in pinsnoop("-V", program=top / "bin/pinsnoop", status=127).stderr

    (top / "libiberty.so").rename(top / "bundled/libiberty.so")
    assert dist.VERSION in pinsnoop("-V", program=top / "bin/pinsnoop").stdout


def test_it_records_nothing_of_where_when_or_by_whom_it_was_built():
    path = dist.packed(".tar.gz")
    with tarfile.open(path) as archive:
        members = archive.getmembers()
        files = [archive.extractfile(member).read() for member in members if member.isfile()]

    assert len({(member.mtime, member.uid, member.gid, member.uname) for member in members}) == 1
    assert path.read_bytes()[4:8] == bytes(4), "gzip's own time stamp"
    assert not any(os.fsencode(BUILD.parent) in data for data in files if data[:4] == b"\x7fELF")


@pytest.mark.parametrize("page", ["README.md", "docs/installing.md", "docs/containers.md"])
def test_the_manual_names_this_version(page):
    assert set(re.findall(r"pinsnoop[-:](\d[\d.]*\d)", (ROOT / page).read_text())) == {dist.VERSION}
