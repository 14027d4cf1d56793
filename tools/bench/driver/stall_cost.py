"""What it costs to watch for stalls, and to find one."""

import time
from functools import partial

from measure import (
    PINSNOOP, Figures, Program, attached, interleave, java, jdk, output, report, row, running,
    scratch, seconds,
)

WATCH_SECONDS = 20
SETTLE_SECONDS = 10  # the first looks run ahead of the budget


def percent_of_core(*programs: Program) -> list[float]:
    before = [program.cpu_seconds() for program in programs]
    time.sleep(WATCH_SECONDS)
    return [100 * (program.cpu_seconds() - then) / WATCH_SECONDS
            for program, then in zip(programs, before)]


def watched(jvm: Program) -> Figures:
    with attached(jvm.pid) as tracer:
        time.sleep(SETTLE_SECONDS)
        ours, target = percent_of_core(tracer, jvm)
    if not report(scratch("trace"))["verdict"]["waits_examined"]:
        raise RuntimeError("the tracer did not examine the waits")
    return {"tracer": ours, "watched": target}


def watch() -> None:
    with running([*java("QuietService", version=25), 10_000], "ready") as jvm:
        used = interleave(3, partial(watched, jvm), lambda: {"alone": percent_of_core(jvm)[0]})
    row(
        "the tracer, on a healthy JVM with 10,000 tasks", used["tracer"].show("% of a core"),
        target="1% of a core", met=used["tracer"].median < 1,
    )
    row("that JVM", used["watched"].show("% of a core"), f"untraced: {used['alone'].show('%')}")


def time_snapshot(pid: int) -> Figures:
    start = time.perf_counter()
    if "deadlock" not in output(PINSNOOP, "snapshot", pid):
        raise RuntimeError("the snapshot did not find the deadlock")
    return {"ours": time.perf_counter() - start}


def snapshot() -> None:
    with running([*java("QuietService", version=25), 100_000, "deadlock"], "ready") as jvm:
        dump = [jdk("jcmd", 25), jvm.pid, "Thread.dump_to_file", "-overwrite", scratch("threads")]
        took = interleave(5, partial(time_snapshot, jvm.pid), lambda: {"dump": seconds(*dump)})
    row(
        "`snapshot` of a deadlock of three among 100,000 tasks", took["ours"].show(" s"),
        f"jcmd Thread.dump_to_file: {took['dump'].show(' s')}", "1.5 s", took["ours"].median < 1.5,
    )
