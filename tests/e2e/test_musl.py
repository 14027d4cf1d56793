"""Programs on musl, whose default mutexes record no owner and whose code has no unwind tables."""

import subprocess
from pathlib import Path

import pytest
from harness import (
    PINSNOOP, PROGRAMS, ROOT, either_source, functions, json_lines, need_program, needs_root, pins,
    pinsnoop, report, wait_until,
)
from test_threads import HELD, WAITED_FOR, attached, step_of

SHARED, STATIC, BARE = (PROGRAMS / f"pthreads-musl{form}" for form in ("", "-static", "-bare"))
NO_OWNERS = "record no owner, so a deadlock among them shows only as waits that never end"
OWNED = {"waits_robust", "waits_inheriting"}

pytestmark = needs_root


def words(text):
    return " ".join(text.split())


def snapshot_with_two_pins(pid, *options):
    def look():
        lines = json_lines(pinsnoop("snapshot", pid, "--format", "json", *options).stdout)
        found = [line for line in lines if line["type"] == "pin"]
        return len(found) == 2 and (found, lines[-1])

    return wait_until(look, "both waits")


@pytest.mark.parametrize("program", [SHARED, STATIC], ids=["shared", "static"])
def test_waits_have_whole_stacks_and_only_recorded_owners(bench, program):
    process, tracer = attached(bench, program, "contend")
    found = pins(tracer.trace)
    assert {step_of(pin): pin["waiting_for"]["lock"] for pin in found} == WAITED_FOR
    for pin in found:
        assert (pin["reason"], pin["stack"]) == ("MUTEX_WAIT", "whole")
        assert pin["waiting_for"]["owner_tid"] == (process.pid if step_of(pin) in OWNED else None)
        own = [frame["function"] for frame in pin["frames"] if frame["origin"] == "app"]
        assert own == [step_of(pin), "run_step"]


def test_a_mutex_wait_is_known_without_any_symbol(bench):
    process, tracer = attached(bench, BARE, "contend")
    owners = [pin["waiting_for"]["owner_tid"] for pin in pins(tracer.trace)]
    assert owners == [None, None, process.pid, process.pid]


@either_source
def test_a_deadlock_without_owners_is_not_clear(bench, source):
    process = bench.start(SHARED, "deadlock").expect("ready")
    found, verdict = snapshot_with_two_pins(process.pid, "--source", source)
    assert verdict["severity"] == "pinned"
    steps = {"cache_lock": "index_then_cache", "index_lock": "cache_then_index"}
    for pin in found:
        assert steps[pin["waiting_for"]["lock"]] in functions(pin)
        assert pin["waiting_for"]["owner_tid"] is None


def test_error_checking_mutexes_show_their_deadlock(bench):
    process = bench.start(BARE, "deadlock-checked").expect("ready")
    assert snapshot_with_two_pins(process.pid)[1]["findings"][0]["kind"] == "deadlock"


def test_the_limits_are_said(bench):
    process = bench.start(SHARED, "deadlock").expect("ready")
    doctor = words(pinsnoop("doctor", process.pid).stdout)
    assert NO_OWNERS in doctor and "every pin" not in doctor
    assert NO_OWNERS in words(pinsnoop("snapshot", process.pid).stdout)
    refusal = pinsnoop("attach", process.pid, "--mutexes", "-o", bench.new_trace(), status=3)
    assert "uses musl" in refusal.stderr and "run --mutexes" in words(refusal.stderr)


def test_run_sees_the_locks_held_in_a_child(bench):
    options = ["--mutexes", "--threshold", "10ms"]
    result = bench.run("sh", "-c", f"{SHARED} hold && echo done", options=options, input="")
    assert result.stdout == "ready\ndone\n"
    found = pins(result.trace)
    holders = {f["function"]: f["locks"] for pin in found for f in pin["frames"] if f["locks"]}
    # Nothing tells which of its two mutexes a condition wait has let go of.
    assert holders == {step: HELD[step] for step in HELD if step != "holds_across_condition"}
    assert [step_of(pin) for pin in found] == [*holders, "holds_from_helper"]
    assert {pin["stack"] for pin in found} == {"whole"}


def test_run_finds_the_owners_in_a_deadlock(bench):
    trace = bench.new_trace()
    tracer = bench.start(PINSNOOP, "run", "--mutexes", "-o", trace, "--", SHARED, "deadlock")
    tracer.expect("is a deadlock").communicate()
    (hang,) = [finding for finding in report(trace)["findings"] if finding["kind"] == "deadlock"]
    assert len(hang["holders"]) == 2


@pytest.mark.parametrize("program", [BARE, PROGRAMS / "pthreads_bare"], ids=["musl", "glibc"])
def test_run_says_that_it_cannot_reach_a_static_program(bench, program):
    result = bench.run(program, "hold", options=["--mutexes"], input="")
    assert result.stdout == "ready\n" and pins(result.trace) == []
    assert "only blocks that wait for a mutex are reported" in words(result.stderr)


def test_a_stack_goes_through_a_signal_handler(bench):
    options = ["--carriers", "main", "--threshold", "10ms"]
    found = pins(bench.run(SHARED, "signal", options=options, input="").trace)
    (pin,) = [pin for pin in found if "on_signal" in functions(pin)]
    own = [frame["function"] for frame in pin["frames"] if frame["origin"] == "app"]
    assert (own, pin["stack"]) == (["on_signal", "interrupt", "main"], "whole")


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def dynamic_symbols(path, kinds):
    lines = [line.split() for line in output_of("nm", "-D", path).splitlines()]
    return {line[-1].partition("@")[0] for line in lines if line[-2] in kinds}


@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"])
def test_a_hardened_tag_library_needs_only_what_musl_has(tmp_path, compiler):
    """musl's loader would refuse to start the program."""
    library = tmp_path / "lib/libpinsnoop-tag.so.1"
    output_of(
        "make", "-C", ROOT, f"BUILD={tmp_path}", f"CC={need_program(compiler)}",
        "CPPFLAGS=-D_FORTIFY_SOURCE=2", "CFLAGS=-O2 -fstack-protector-strong", library,
    )
    (musl,) = Path("/lib").glob("ld-musl-*.so.1")
    needed = dynamic_symbols(library, "U")
    assert "dlsym" in needed and needed <= dynamic_symbols(musl, "TWDBRV")
    assert output_of("readelf", "-d", library).count("(NEEDED)") == 1
