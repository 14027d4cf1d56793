"""What goes wrong on a real host must harm neither the target nor the trace."""

import ctypes
import os
import random
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import (
    FIBERS, LAB, MS, PINSNOOP, SERVICE, either_source, events, functions, needs_root, pins,
    pinsnoop, report, through, wait_until,
)

pytestmark = needs_root


def bpf_objects(pid):
    """The programs, maps and links that a process has open, as bpftool would name them."""
    infos = subprocess.getoutput(f"cat /proc/{pid}/fdinfo/*")
    return set(re.findall(r"(prog|map|link)_id:\s*(\d+)", infos))


def still_loaded(objects):
    # Ubuntu's bpftool on PATH runs only under the kernel that it was packaged with.
    bpftool = next(Path("/usr/lib/linux-tools").glob("*/bpftool"), "/usr/sbin/bpftool")
    return [
        (kind, number)
        for kind in ("prog", "map", "link")
        for number in re.findall(r"^(\d+):", subprocess.getoutput(f"{bpftool} {kind} list"), re.M)
        if (kind, number) in objects
    ]


def flushed_pins(tracer):
    return pins(tracer.trace) if tracer.trace.stat().st_size else []


def test_killing_the_tracer_leaves_the_target_no_probe_and_a_trace(bench):
    service = bench.start(SERVICE, "pinning").expect("ready")
    moments = random.Random(9)
    for _ in range(4):
        tracer = bench.attach(service.pid).expect("<== holds")
        objects = bpf_objects(tracer.pid)
        assert still_loaded(objects)
        shown = tracer.output.count("reason:")
        wait_until(lambda: len(flushed_pins(tracer)) >= shown, "a flush")
        time.sleep(moments.uniform(0, 0.5))
        tracer.kill()
        tracer.wait()

        assert len(through(pins(tracer.trace), "charge_card")) >= 1
        assert report(tracer.trace)["cut_short"]
        wait_until(lambda: not still_loaded(objects), "the probes to go")
    service.terminate()
    service.finish()


def test_killing_it_while_it_starts_harms_nothing(bench):
    service = bench.start(SERVICE, "pinning").expect("ready")
    moments = random.Random(10)
    for _ in range(10):
        tracer = bench.start(PINSNOOP, "attach", service.pid, "--tasks", "-o", bench.new_trace())
        time.sleep(moments.uniform(0, 0.2))
        tracer.kill()
    service.terminate()
    service.expect("payments=").finish()


def test_a_pin_that_never_ends_survives_the_tracer(bench):
    program = bench.start(FIBERS, "leave").expect("ready")
    tracer = bench.attach(program.pid).expect("ongoing")
    wait_until(lambda: flushed_pins(tracer), "a flush")
    tracer.kill()
    tracer.wait()

    (pin,) = pins(tracer.trace)
    assert pin["ongoing"] and "pin_for_good" in functions(pin)


@either_source
@pytest.mark.parametrize("way", ["exit", "exec", "kill"])
def test_a_target_that_leaves_in_the_middle_of_a_pin(bench, way, source):
    program = bench.start(FIBERS, "leave", *([LAB, "pin"] if way == "exec" else []))
    tracer = bench.attach(program.expect("ready").pid, "--source", source).expect("ongoing")
    if way == "kill":
        program.kill()
    program.communicate(b"\n")
    tracer.finish()

    (stuck,) = through(pins(tracer.trace), "pin_for_good")
    assert stuck["ongoing"] and stuck["duration_ns"] >= 200 * MS
    assert len(through(pins(tracer.trace), "charge_card")) == (way == "exec")
    assert events(tracer.trace, "exit") and events(tracer.trace, "end")


@either_source
def test_an_exec_that_is_slow_to_follow_the_death_of_a_pinned_thread(bench, source):
    ptrace_seize, wait_for_threads = 0x4206, 0x40000000
    program = bench.start(FIBERS, "leave", LAB, "pin")
    tracer = bench.attach(program.expect("ready").pid, "--source", source).expect("ongoing")
    (stuck,) = wait_until(lambda: flushed_pins(tracer), "a flush")
    carrier = stuck["carrier"]["tid"]

    # The exec waits until the dead thread's debugger has reaped it.
    assert ctypes.CDLL(None).ptrace(ptrace_seize, carrier, None, None) == 0
    program.stdin.close()
    os.waitid(os.P_PID, carrier, os.WEXITED | os.WNOWAIT | wait_for_threads)
    time.sleep(0.4)
    os.waitpid(carrier, wait_for_threads)
    tracer.finish()

    (stuck,) = through(pins(tracer.trace), "pin_for_good")
    assert stuck["ongoing"]


def test_a_target_that_exits_while_a_task_computes(bench):
    program = bench.start(FIBERS, "leave-computing").expect("ready")
    tracer = bench.attach(program.pid).expect("ongoing")
    program.communicate(b"\n")
    tracer.finish()
    assert through(pins(tracer.trace, "--reason", "CPU"), "compute_for_good")[-1]["ongoing"]


def test_a_reused_pid_is_another_process(bench):
    """In a pid namespace of our own, where nothing else can take the number."""
    script = f"""
        {FIBERS} leave <>fifo >ready & target=$!
        until [ -s ready ]; do sleep 0.01; done
        {PINSNOOP} attach $target -o t >view 2>&1 & tracer=$!
        until grep -q ongoing view; do sleep 0.01; done
        kill -STOP $tracer; kill -KILL $target; wait $target
        echo $((target - 1)) >/proc/sys/kernel/ns_last_pid
        {SERVICE} pinning >usurper & [ $! = $target ] || exit 1
        until [ -s usurper ]; do sleep 0.01; done
        sleep 0.3; kill -CONT $tracer; wait $tracer
    """
    os.mkfifo(bench.folder / "fifo")
    bench.start("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script).finish()
    assert [pin["task"]["name"] for pin in pins(bench.folder / "t")] == ["stuck"]


def test_a_thousand_threads_come_and_go(bench):
    trace = bench.run(FIBERS, "churn", options=["-q", "--threshold", "100us"]).trace
    assert 120 <= len(through(pins(trace), "pin_once")) <= 125
    assert report(trace)["lost"] == 0 and report(trace)["losses"]["threads"] == 0


@either_source
def test_a_process_that_cannot_be_opened_is_a_loss(bench, source):
    script = f"for i in $(seq 60); do sleep 1 & done; {LAB} pin; wait"
    options = ["-q", "--source", source]
    trace = bench.run("sh", "-c", script, options=options, prefix=["prlimit", "--nofile=150"]).trace
    assert report(trace)["losses"]["threads"] > 0
    assert any("limit of 150 open files" in note["text"] for note in events(trace, "note"))
    pinsnoop("check", trace, "--max-count", 100, status=3)


def test_two_tracers_see_the_same_pin(bench):
    program = bench.start("sh", "-c", f"read go; exec {LAB} pin")
    tracers = [bench.attach(program.pid) for _ in range(2)]
    program.communicate(b"\n")
    for tracer in tracers:
        tracer.finish()
        assert len(through(pins(tracer.trace), "charge_card")) == 1


def footprint(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    return maps, sorted(os.listdir(f"/proc/{pid}/fd")), sorted(os.listdir(f"/proc/{pid}/task"))


def test_two_hundred_attaches_leave_nothing_behind(bench):
    program = bench.start(FIBERS, "leave").expect("ready")
    wait_until(lambda: "stuck" in pinsnoop("snapshot", program.pid).stdout, "the pin")
    before = footprint(program.pid)

    def cycle(number):
        trace = bench.folder / f"cycle-{number}"
        tracer = bench.start(PINSNOOP, "attach", program.pid, "-q", "-o", trace).expect("Tracing")
        objects = bpf_objects(tracer.pid)
        tracer.send_signal(signal.SIGTERM)
        tracer.finish()
        return objects

    with ThreadPoolExecutor(4) as pool:
        objects = set().union(*pool.map(cycle, range(200)))
    assert len(objects) > 200
    wait_until(lambda: not still_loaded(objects), "the probes to go")
    assert footprint(program.pid) == before
