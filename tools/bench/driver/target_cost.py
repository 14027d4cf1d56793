"""What tracing costs the target, and processes that are not traced."""

import re
import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from measure import (
    BUILD, Command, Figures, Program, Series, attached, interleave, java, jdk, output,
    probe_statistics, row, running,
)

# Many short rounds, as a shared host changes its pace from one second to the next.
HANDOFF_ROUNDS = 31
ROUND_TRIPS = 20_000
HTTP_ROUNDS = 15


def time_handoff(program: Program) -> dict[str, float]:
    program.prompt()
    return program.expect("handoff_ns")


def probe_ns_a_handoff(program: Program, tracing: AbstractContextManager[Program]) -> float:
    with probe_statistics(), tracing as tracer:
        before = tracer.probe_ns()
        handoffs = time_handoff(program)["handoffs"]
        return (tracer.probe_ns() - before) / handoffs


def offcputime(pid: int) -> AbstractContextManager[Program]:
    tool = shutil.which("offcputime") or "/usr/sbin/offcputime"
    return running(["sh", "-c", f"echo started; exec {tool} -p {pid}"], "started")


def empty_probes() -> AbstractContextManager[Program]:
    return running([BUILD / "bench/empty"], "ready")


def handoff_under(
    name: str, program: Program, tracer: Callable[[], AbstractContextManager[object]]
) -> Figures:
    with tracer():
        # offcputime does not say when it is ready, and a detach takes effect a little later.
        time.sleep(1 if name == "peer" else 0.2)
        return {name: time_handoff(program)["handoff_ns"]}


def traced_handoff(mode: str, what: str, share: int) -> None:
    with running([BUILD / "bench/handoff", mode, ROUND_TRIPS], "ready") as program:
        cost = interleave(
            HANDOFF_ROUNDS,
            partial(handoff_under, "bare", program, nullcontext),
            partial(handoff_under, "ours", program, partial(attached, program.pid)),
            partial(handoff_under, "peer", program, partial(offcputime, program.pid)),
        )
    ours, peer = (cost[name].minus(cost["bare"]) for name in ("ours", "peer"))
    times = peer.median / ours.median
    row(
        f"added to a hand-off of {cost['bare'].median:,.0f} ns, {what}",
        ours.show(" ns"), f"offcputime -p: {peer.show(' ns')}",
        f"1/{share} of it, is 1/{times:.1f}", times >= share,
    )


def handoff() -> None:
    traced_handoff("carriers", "no task pinned", 8)
    traced_handoff("task", "a task pinned under the threshold, 4 KiB of stack", 5)


def bystander() -> None:
    with (
        running([BUILD / "bench/handoff", "plain", ROUND_TRIPS], "ready") as program,
        running([BUILD / "samples/service", "fixed"], "ready") as service,
    ):
        cost = interleave(
            2 * HANDOFF_ROUNDS,
            partial(handoff_under, "bare", program, nullcontext),
            partial(handoff_under, "ours", program, partial(attached, service.pid)),
            partial(handoff_under, "empty", program, empty_probes),
        )
        probes_ns = probe_ns_a_handoff(program, attached(service.pid))
        empty_ns = probe_ns_a_handoff(program, empty_probes())
    bare = cost["bare"]
    ours, empty = (cost[name].minus(bare).over(bare, 100) for name in ("ours", "empty"))
    row(
        f"added to a hand-off of {bare.median:,.0f} ns in a process that is not traced",
        f"{ours.show('%')}; in the probes: {probes_ns:.0f} ns",
        f"empty probes: {empty.show('%')}; in them: {empty_ns:.0f} ns",
        "under 2%", ours.median < 2,
    )


def load(service: Program, duration: int = 2) -> float:
    url = f"http://127.0.0.1:{service.ready['port']:.0f}/"
    text = output("wrk", "-t1", "-c64", f"-d{duration}s", url)
    return float(re.findall(r"Requests/sec:\s*([\d.]+)", text)[0])


def load_traced(service: Program) -> Figures:
    with attached(service.pid):
        return {"ours": load(service)}


def load_under_jfr(service: Program) -> Figures:
    output(jdk("jcmd"), service.pid, "JFR.start", "name=bench")
    rate = load(service)
    output(jdk("jcmd"), service.pid, "JFR.stop", "name=bench")
    return {"jfr": rate}


def own_share(service: Program) -> tuple[float, float]:
    """The percentages of the service's CPU time that the probes and the tracer add."""
    with probe_statistics(), attached(service.pid) as tracer:
        before = service.cpu_seconds(), tracer.probe_ns(), tracer.cpu_seconds()
        load(service, 5)
        used = (service.cpu_seconds() - before[0]) / 100
        probe_seconds = (tracer.probe_ns() - before[1]) / 1e9
        return probe_seconds / used, (tracer.cpu_seconds() - before[2]) / used


def throughput(what: str, command: Command, with_jfr: bool) -> None:
    with running(command, "port=") as service:
        load(service, 10)
        before = service.megabytes("RssAnon")
        probes, tracer = own_share(service)
        added = service.megabytes("RssAnon") - before
        trials: list[Callable[[], Figures]] = [
            lambda: {"bare": load(service)}, partial(load_traced, service)
        ]
        if with_jfr:
            load_under_jfr(service)
            trials.append(partial(load_under_jfr, service))
        rate = interleave(HTTP_ROUNDS, *trials)

    def share(name: str) -> Series:
        return rate[name].over(rate["bare"], 100)

    jfr = f"; JFR: {share('jfr').show('%')}" if with_jfr else ""
    row(
        f"throughput of a busy {what} HTTP service",
        f"{share('ours').show('%')} of untraced; the probes add {probes:.2f}% to its CPU time and "
        f"the tracer {tracer:.2f}%; {added:+.1f} MB in the service",
        f"untraced: {rate['bare'].show('/s')}{jfr}",
        "within 1%", share("ours").median >= 99,
    )


def http() -> None:
    heap = ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"]
    throughput("virtual-thread", java("HttpService", *heap), with_jfr=True)
    throughput("fiber", [BUILD / "bench/fiber-http"], with_jfr=False)
