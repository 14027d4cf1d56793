"""Each export format, held against the trace's own pins; pprof's is read by the real pprof."""

import json
import os
import re
import subprocess
from collections import Counter, defaultdict

import pytest

import jvm
from harness import (
    PATIENCE,
    PINSNOOP,
    SAMPLES,
    functions,
    need_program,
    needs_root,
    pins,
    pinsnoop,
    report,
    through,
)
from synthetic import synthesize

HOSTILE = ' a;b "<i>"\n\x1b[31m支付'
FORMATS = ["perfetto", "pprof", "folded"]


@pytest.fixture
def trace(tmp_path):
    return synthesize(tmp_path / "trace", "-n", 300, "--load", 70, "--unique-tasks")


def export(*arguments, to):
    return pinsnoop("export", *arguments, "--format", to).stdout


def pprof(trace, *options):
    profile = trace.with_suffix(".pb.gz")
    export(trace, "-o", profile, to="pprof")
    command = [need_program("go"), "tool", "pprof", *options, profile]
    environment = {**os.environ, "HOME": str(trace.parent)}
    result = subprocess.run(command, capture_output=True, timeout=PATIENCE, env=environment)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout.decode()


def tracks(*traces):
    """(process name, track name, pid) -> slices as (start, end, event); checks that they nest."""
    events = json.loads(export(*traces, to="perfetto"))["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    found = defaultdict(list)
    for event in (event for event in events if event["ph"] == "X"):
        pid, tid, start = event["pid"], event["tid"], round(event["ts"] * 1000)
        assert 0 < tid < 2**31
        key = names[pid, 0], names[pid, tid], pid
        found[key].append((start, start + round(event["dur"] * 1000), event))
    for slices in found.values():
        slices.sort(key=lambda piece: (piece[0], -piece[1]))
        open_ends = []
        for start, end, event in slices:
            open_ends = [other for other in open_ends if other > start]
            assert all(end <= other for other in open_ends), event
            open_ends.append(end)
    return found


def test_folded_has_each_path_once_with_its_microseconds(trace):
    expected = Counter()
    for pin in pins(trace):
        expected[";".join([*reversed(functions(pin)), f"[{pin['reason']}]"])] += pin["duration_ns"]
    lines = [line.rsplit(" ", 1) for line in export(trace, to="folded").splitlines()]
    assert lines == [[path, str((ns + 500) // 1000)] for path, ns in sorted(expected.items())]


def test_pprof_reads_the_counts_times_lines_and_labels(trace):
    site = report(trace)["sites"][0]
    focus = f"-tagfocus=site=^{site['id']}$"
    place = r" +shop\.Gateway\.backOff0 Gateway\.java:75\n"
    top = pprof(trace, "-top", "-lines", "-unit=ns")
    assert re.search(rf" {site['total_ns']}ns +\S+{place}", top)
    samples = pprof(trace, "-traces", "-sample_index=pins", focus)
    assert re.search(rf"\n +{site['count']}\S* +rt\.Thread\.park\n", samples)
    assert re.search(r"lock: +shop\.Gateway\n", samples) and re.search("reason: +MONITOR", samples)


def test_what_the_figures_leave_out_is_said(tmp_path):
    trace = synthesize(tmp_path / "trace", "--lost", 77)
    assert "77 pins" in pprof(trace, "-comments")
    assert "77 pins" in pinsnoop("export", trace, "--format", "folded").stderr


def test_perfetto_has_each_pin_on_its_carrier_and_on_its_task(trace):
    found = tracks(trace)
    for pin in pins(trace):
        carrier = found["shop", pin["carrier"]["name"], pin["pid"]]
        title = f'task #{pin["task"]["id"]} "{pin["task"]["name"]}"'
        (task,) = [slices for key, slices in found.items() if key[1] == title]
        times = pin["time_ns"], pin["time_ns"] + pin["duration_ns"]
        (event,) = [piece[2] for piece in carrier if piece[:2] == times]
        assert times in [piece[:2] for piece in task]
        assert event["args"]["site"] == pin["site"]
        assert event["args"]["stack"].startswith("rt.Thread.park (Thread.java:500)\n")
    assert found["shop", "all carriers held", 4121]


@needs_root
def test_each_pin_of_a_site_keeps_its_own_line_and_lock(bench):
    trace = bench.run(*jvm.java(21, "Case", "TwoPaths"), options=["-q"]).trace
    found = through(pins(trace, "--reason", "MONITOR"), "TwoPaths.ship")
    lines = {"TwoPaths$Stock": 9, "TwoPaths$Audit": 13}
    counts = Counter(pin["locks"][-1]["name"] for pin in found if pin["locks"])
    assert counts.keys() == lines.keys() and len({pin["site"] for pin in found}) == 1

    slices = [piece[2] for track in tracks(trace).values() for piece in track]
    shown = {(e["args"]["lock"], e["name"]) for e in slices if "TwoPaths.ship" in e["name"]}
    title = "MONITOR in TwoPaths.ship (TwoPaths.java:{})"
    assert shown == {(lock, title.format(line)) for lock, line in lines.items()}
    for lock in lines:
        top = pprof(trace, "-top", "-lines", f"-tagfocus=lock={re.escape(lock)}")
        assert re.findall(r"TwoPaths\.ship TwoPaths\.java:(\d+)", top) == [str(lines[lock])]


def test_perfetto_keeps_apart_two_hosts_with_the_same_pid(tmp_path):
    traces = [synthesize(tmp_path / host, "--host", host, "--unique-tasks") for host in "ab"]
    assert len([key for key in tracks(*traces) if key[1] == "worker-1"]) == 2


def test_perfetto_says_when_tasks_get_no_track(tmp_path):
    trace = synthesize(tmp_path / "trace", "-n", 10_001, "--unique-tasks", "--depth", 7)
    result = pinsnoop("export", trace, "--format", "perfetto")
    assert "first 10,000 tasks" in result.stderr
    assert result.stdout.count('"cat":"pin"') == 10_001 + 10_000


@needs_root
def test_perfetto_shows_the_states_of_real_tasks(bench):
    gated = bench.run(SAMPLES / "lab", "fibers-gated", options=["--tasks"]).trace
    slices = [piece for track in tracks(gated).values() for piece in track]
    assert {"queued", "running"} <= {event["name"] for _, _, event in slices}
    (wait,) = [wait for wait in report(gated)["waits"] if wait["name"] == "inventory"]
    parked = [end - start for start, end, e in slices if e["name"] == "parked: semaphore inventory"]
    assert sum(parked) == pytest.approx(wait["total_ns"], rel=0.05)

    pinned = tracks(bench.run(SAMPLES / "lab", "pin", options=["--tasks"]).trace)
    (task,) = [track for key, track in pinned.items() if "payment-1" in key[1]]
    assert any(event["name"].startswith("MUTEX in back_off") for _, _, event in task)
    carriers = [track for key, track in pinned.items() if key[1].startswith("carrier")]
    assert any("payment-1" in event["name"] for track in carriers for _, _, event in track)


def test_hostile_names_stay_text(tmp_path):
    trace = synthesize(tmp_path / "trace", "--name", HOSTILE, "--sites", 1, "-n", 5)
    (line,) = export(trace, to="folded").splitlines()
    assert line.count(";") == 20 and r'backOff0 a:b "<i>"\n\x1b[31m支付;' in line
    assert r'\n\x1b[31m支付' in pprof(trace, "-raw")
    assert any(key[1] == f"worker-1{HOSTILE}" for key in tracks(trace))


def test_no_pins_gives_an_empty_file_that_still_opens(tmp_path):
    trace = synthesize(tmp_path / "trace", "-n", 0)
    assert export(trace, to="folded") == "" and tracks(trace) == {}
    assert "pinned/nanoseconds" in pprof(trace, "-raw")


@pytest.mark.parametrize("to", FORMATS)
def test_failures_are_explained_and_destroy_nothing(trace, to):
    def failure(*arguments, status=3):
        return pinsnoop("export", *arguments, "--format", to, status=status).stderr

    earlier, before = trace.with_name("earlier"), trace.read_bytes()
    earlier.write_text("kept")
    assert "missing" in failure(trace.with_name("missing"), "-o", earlier)
    assert "destroy" in failure(trace, "-o", trace, status=2)
    assert "cannot write" in failure(trace, "-o", "/dev/full")
    assert earlier.read_text() == "kept" and trace.read_bytes() == before


def test_reads_stdin_and_ends_quietly_on_a_closed_pipe(trace):
    script = '"$0" export - --format perfetto <"$1" | head -c 2'
    result = subprocess.run(["sh", "-c", script, PINSNOOP, trace], capture_output=True)
    assert (result.stdout, result.stderr) == (b'{"', b"")
    assert "--format" in pinsnoop("export", trace, status=2).stderr
