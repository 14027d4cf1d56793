"""Unmodified release builds of a Tokio program."""

import subprocess

import pytest
from harness import PROGRAMS, needs_root, pins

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


def test_a_stripped_build_is_told_what_it_lacks(bench, program):
    tracer, found = trace(bench, stripped(bench, program, "--strip-all"))
    assert "stripped" in tracer.output
    assert found == []
