"""--carriers and --idle-frame, on programs that know nothing of us."""

import os
import time

import pytest
from harness import MS, PROGRAMS, ROOT, functions, need_program, needs_root, pins, through

pytestmark = needs_root


@pytest.mark.parametrize("idle", [[], ["--idle-frame", "epoll_*wait"]])
def test_a_synchronous_read_pins_the_loop_of_node(bench, idle):
    fifo = bench.folder / "fifo"
    os.mkfifo(fifo)
    script = ROOT / "tests/programs/sync_read.js"
    node = bench.start(need_program("node"), script, fifo).expect("ready")
    tracer = bench.attach(node.pid, "--carriers", "main", "--threshold", "50ms", *idle)
    os.write(node.stdin.fileno(), b"go")
    for stage in ("in the pool", "on the loop"):
        node.expect(stage)
        time.sleep(0.25)
        fifo.write_bytes(b"x")
    node.expect("done")
    tracer.interrupt()
    (pin,) = pins(tracer.trace)
    assert (pin["reason"], pin["operation"]) == ("FILE_IO", "pipe")
    assert pin["carrier"]["tid"] == node.pid
    assert pin["duration_ns"] > 50 * MS
    assert "uv_fs_read" in functions(pin)


def run_pool(bench, *options):
    process = bench.start(PROGRAMS / "pthreads", "contend").expect("ready")
    tracer = bench.attach(process.pid, "--threshold", "10ms", *options)
    process.communicate()
    tracer.finish()
    return pins(tracer.trace)


@pytest.mark.parametrize("glob", ["waiter", "*ait?r"])
def test_a_glob_chooses_threads_and_a_pattern_their_idle_wait(bench, glob):
    found = run_pool(bench, "--carriers", glob, "--idle-frame", "waits_")
    assert {pin["carrier"]["name"] for pin in found} == {"waiter"}
    assert [pin["reason"] for pin in found] == ["SYSCALL", "SYSCALL"]
    assert through(found, "silent_failed_try") and through(found, "silent_join_target")
