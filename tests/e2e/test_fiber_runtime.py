"""libpinsnoop-fiber and the samples themselves."""

import errno
import os
import platform
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    BUILD, PATIENCE, PROGRAMS, ROOT, SAMPLES, functions, need_program, needs_root, pins,
)

CALL_MS = 80
# Makes the tag library write task events, as it does for a tracer.
WITH_EVENTS = ["env", f"PINSNOOP_TASKS={os.getpid()}"]
# Older sanitizers cannot place their shadow memory under today's address randomisation.
UNRANDOMISED = ["setarch", "--addr-no-randomize"]


def output_of(*command):
    result = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, timeout=5 * PATIENCE
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def figures(output):
    return {key: float(value) for key, value in re.findall(r"(\w+)=([\d.]+)", output)}


def stress(*command, seed, carriers, rounds):
    outcomes = figures(output_of(*command, seed, carriers, rounds))
    assert min(outcomes[key] for key in ("granted", "timed_out", "cancelled")) > 0


@pytest.mark.parametrize("carriers", [1, 2, 5])
@pytest.mark.parametrize("build, rounds", [("", 60), ("-asan", 16), ("-tsan", 4)])
def test_random_schedules(build, rounds, carriers):
    program = [*UNRANDOMISED, PROGRAMS / f"fiber-stress{build}"]
    stress(*program, seed=rounds + carriers, carriers=carriers, rounds=rounds)


def test_writing_task_events_adds_no_race():
    program = [*WITH_EVENTS, *UNRANDOMISED, PROGRAMS / "fiber-stress-tsan"]
    stress(*program, seed=1, carriers=3, rounds=4)


@needs_root
def test_the_runtimes_own_work_is_never_a_pin(bench):
    # Time that a hypervisor takes from a CPU can count as a fiber's computing.
    options = ["--threshold", "1us", "--cpu-threshold", "0", "--tasks"]
    run = bench.run(PROGRAMS / "fiber-stress", 1, 3, 12, options=options)
    # A page fault or a pipe's lock in the kernel can really block any fiber.
    found = [pin for pin in pins(run.trace) if pin["operation"] not in ("page_fault", "pipe")]
    # No stack can be read if the program, which is short, ends before the tracer gets a CPU.
    offending = [
        (pin["reason"], pin["syscall"], pin["duration_ns"], pin["stack"], functions(pin))
        for pin in found
        if pin["stack"] != "unreadable" and "wait_pinned" not in functions(pin)
    ]
    assert found
    assert not offending, "\n".join(map(str, offending))


def test_aarch64(tmp_path):
    compiler = need_program("aarch64-linux-gnu-gcc")
    qemu = [need_program("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"]
    targets = ["tests/fiber-stress", "tests/fiber-stacks", "tests/fiber-registers",
               "lib/libpinsnoop-fiber.so"]
    build = ["make", "-C", ROOT, f"CC={compiler}", f"BUILD={tmp_path}"]
    output_of(*build, *(tmp_path / target for target in targets))

    stress(*qemu, tmp_path / "tests/fiber-stress", seed=1, carriers=3, rounds=20)
    stress(*WITH_EVENTS, *qemu, tmp_path / "tests/fiber-stress", seed=2, carriers=3, rounds=4)
    expect_guarded(output_of(*qemu, tmp_path / "tests/fiber-stacks", "overflow"))
    output_of(*qemu, tmp_path / "tests/fiber-registers")


def test_a_switch_keeps_registers_and_ends_the_stack():
    assert figures(output_of(PROGRAMS / "fiber-registers"))["frames"] >= 3


def expect_guarded(output):
    fault = figures(output)
    assert fault["stack_size"] - 4096 < fault["written"] < fault["stack_size"]


@pytest.mark.parametrize("kernel", [[], ["old-kernel"]])
def test_an_overflow_faults_at_the_end_of_the_stack(kernel):
    expect_guarded(output_of(PROGRAMS / "fiber-stacks", "overflow", *kernel))


def test_100000_fibers_sleep_at_once():
    found = figures(output_of(SAMPLES / "lab", "sleepers"))
    assert found["fibers"] == 100_000
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (6, 13):
        assert found["unguarded"] == 0


@pytest.mark.parametrize("mode", ["fill", "fill-unguarded"])
def test_without_guard_regions_the_application_keeps_room_to_map(mode):
    limit = int(Path("/proc/sys/vm/max_map_count").read_text())
    guarded = min(limit * 3 // 8, 100_000)
    found = figures(output_of(PROGRAMS / "fiber-stacks", mode, "old-kernel"))

    assert found["fibers"] == (guarded if mode == "fill" else 100_000)
    assert found["unguarded"] == found["fibers"] - guarded
    assert found["errno"] == (errno.ENOMEM if found["fibers"] < 100_000 else 0)
    assert found["mappings"] < limit * 0.8
    assert found["stacks_after"] == found["fibers"]
    assert found["resident_mb_after"] < 32


@pytest.mark.parametrize("library", ["libpinsnoop-fiber.a", "libpinsnoop-fiber.so"])
def test_a_library_exports_its_header_and_nothing_else(library):
    header = (ROOT / "user/fiber/pinsnoop_fiber.h").read_text()
    declared = set(re.findall(r"\b(pinsnoop_\w+)\(", header)) - {"pinsnoop_fiber_fn"}
    symbols = output_of("nm", "--extern-only", "--defined-only", BUILD / "lib" / library)
    assert set(re.findall(r" [^A] (\w+)", symbols)) == declared


@pytest.mark.parametrize("compiler, language", [("cc", "c"), ("c++", "c++")])
def test_the_manual_example_runs_on_the_shared_libraries(tmp_path, compiler, language):
    manual = (ROOT / "docs/fibers.md").read_text()
    (tmp_path / "example").write_text(re.search(r"```c\n(.*?)```", manual, re.S)[1])
    output_of(
        need_program(compiler), "-Wall", "-Werror", "-x", language, tmp_path / "example",
        "-o", tmp_path / "a.out", f"-I{ROOT}/user/fiber", f"-L{BUILD}/lib",
        f"-Wl,-rpath,{BUILD}/lib", "-lpinsnoop-fiber", "-lpinsnoop-tag",
    )
    assert output_of(tmp_path / "a.out") == "fast answered\n"


def lab(scenario):
    found = figures(output_of(SAMPLES / "lab", scenario))
    assert found["ok"] + found["expired"] + found["refused"] == found["requests"] == 24
    assert found["peak"] <= found["permits"]
    assert found["permits_out"] == 0
    return found


def waves(requests, width):
    """The least total wait, in ms, of requests that go through `width` at a time."""
    return sum(index // width for index in range(requests)) * CALL_MS


# A request that arrives late on a busy machine has that much less to wait.
SLACK = 0.7


def test_threads_make_requests_queue():
    found = lab("threads-wide")
    assert found["ok"] == 24 and found["peak"] <= 8
    assert found["elapsed_ms"] >= 3 * CALL_MS
    assert found["queue_wait_ms"] >= SLACK * waves(24, 8)


def test_fibers_let_them_all_in():
    found = lab("fibers-wide")
    assert found["ok"] == 24 and found["peak"] > 8
    assert found["elapsed_ms"] >= CALL_MS


@pytest.mark.parametrize("scenario", ["threads-gated", "fibers-gated"])
def test_permits_set_the_pace(scenario):
    found = lab(scenario)
    assert found["ok"] == 24 and found["peak"] == 4
    assert found["elapsed_ms"] >= 6 * CALL_MS
    if scenario == "fibers-gated":
        assert found["permit_wait_ms"] >= SLACK * 2 * waves(24, 4)
    else:
        assert min(found["queue_wait_ms"], found["permit_wait_ms"]) >= SLACK * waves(24, 8)


def test_a_budget_sheds_what_cannot_finish():
    found = lab("fibers-budget")
    assert found["refused"] > 0 and found["expired"] > 0 and found["ok"] < 12


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("version", ["pinning", "fixed"])
def test_the_service_ends_cleanly(bench, version, stop):
    service = bench.start(SAMPLES / "service", version)
    service.expect(f"ready pid={service.pid}").send_signal(stop)
    service.finish()
    assert "payments" in figures(service.output)


@pytest.mark.parametrize("arguments", [[], ["nothing"], ["storm", "--rate", "many"]])
def test_the_lab_refuses_wrong_usage(arguments):
    result = subprocess.run([SAMPLES / "lab", *arguments], capture_output=True, timeout=PATIENCE)
    assert result.returncode == 2 and b"--help" in result.stderr
