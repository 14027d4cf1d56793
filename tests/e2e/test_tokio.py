"""Unmodified release builds of a Tokio program."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAMS, events, needs_root, pins, pinsnoop, report, wait_until

pytestmark = needs_root


@pytest.fixture
def program():
    path = PROGRAMS / "tokio_app"
    return path if path.exists() else pytest.skip("cargo or Tokio is missing; run tools/setup test")


def stripped(bench, program, how):
    subprocess.run(["strip", how, "-o", bench.folder / "app", program], check=True)
    return bench.folder / "app"


def trace(bench, *command, options=()):
    process = bench.start(*command).expect("ready")
    tracer = bench.attach(process.pid, "--threshold", "40ms", *options)
    process.communicate()
    tracer.finish()
    assert "in_spawn_blocking done" in process.output
    return tracer, pins(tracer.trace)


def first_app_frame(pin):
    return next(frame for frame in pin["frames"] if frame["origin"] == "app")


def check_pins(found):
    assert [first_app_frame(pin)["function"] for pin in found] == ["tokio_app::in_task"] * 2
    assert {(pin["reason"], pin["operation"]) for pin in found} == {("SYSCALL", "nanosleep")}


@pytest.mark.parametrize("flavour", ["multi-thread", "current-thread"])
def test_debug_info_gives_lines_and_task_ids(bench, program, flavour):
    tracer, found = trace(bench, program, flavour)
    assert "Tokio 1." in tracer.output
    check_pins(found)
    assert first_app_frame(found[0])["file"] == "main.rs"
    first, second = (pin["task"]["id"] for pin in found)
    assert 0 < first < 10 and second == first + 1


@pytest.mark.parametrize("flavour", ["multi-thread", "current-thread"])
def test_a_plain_release_build_gives_pins_without_ids(bench, program, flavour):
    tracer, found = trace(bench, stripped(bench, program, "--strip-debug"), flavour)
    assert "task ids need debug info" in tracer.output
    assert flavour == "current-thread" or "2 carriers" in tracer.output.splitlines()[0]
    check_pins(found)
    assert [pin["task"]["id"] for pin in found] == [None, None]


def test_run_recognises_it_too(bench, program):
    check_pins(pins(bench.run(program, options=["--threshold", "40ms"], input="").trace))


@pytest.mark.parametrize("flavour, carriers", [("multi-thread", [2, 3]), ("current-thread", [1])])
def test_pins_from_before_it_is_recognised_are_kept(bench, program, flavour, carriers):
    tracer = bench.run_ahead(program, flavour, "at-once", options=["--threshold", "40ms"])
    tracer.expect("ready").send_signal(signal.SIGCONT)
    tracer.expect("Tokio 1.").stdin.close()
    tracer.finish()

    found = pins(tracer.trace)
    check_pins(found)
    assert all(pin["task"]["id"] for pin in found)
    assert events(tracer.trace, "loss") == []
    # block_in_place hands a worker's queue to a further thread.
    assert report(tracer.trace)["processes"][0]["peak_carriers"] in carriers


def test_or_are_lost_if_it_has_ended_by_then(bench, program):
    tracer = bench.run_ahead(program, "at-once", options=["--threshold", "40ms"])
    tracer.stdin.close()
    status = Path("/proc", re.search(r"pid=(\d+)", tracer.output)[1], "status")
    wait_until(lambda: re.search(r"zombie.*Threads:\t1\n", status.read_text(), re.S), "its end")
    tracer.send_signal(signal.SIGCONT)
    tracer.finish()

    assert pins(tracer.trace) == [] and report(tracer.trace)["lost"] >= 2
    assert "before pinsnoop had read their runtime" in events(tracer.trace, "note")[0]["text"]
    pinsnoop("check", tracer.trace, status=3)


def test_a_stripped_build_is_told_what_it_lacks(bench, program):
    tracer, found = trace(bench, stripped(bench, program, "--strip-all"))
    assert "stripped" in tracer.output
    assert found == []
