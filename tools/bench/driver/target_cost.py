"""What tracing costs the target, and processes that are not traced."""

import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial

from measure import (
    BUILD, Command, Figures, Program, attached, interleave, java, jdk, output,
    probe_statistics, row, running,
)

# Many short rounds, as a shared host changes its pace from one second to the next.
HANDOFF_ROUNDS = 31
ROUND_TRIPS = 20_000
HTTP_ROUNDS = 15
SHARE_SECONDS = 5
BUSY_STEPS = 100_000  # about 0.1 ms, which keeps the carriers from running out of work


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


@contextmanager
def recording(service: Program) -> Iterator[None]:
    output(jdk("jcmd"), service.pid, "JFR.start", "name=bench")
    yield
    output(jdk("jcmd"), service.pid, "JFR.stop", "name=bench")


def own_share(service: Program) -> str:
    """What the probes and the tracer add to the service's CPU time, which noise does not hide."""
    with probe_statistics(), attached(service.pid) as tracer:
        time.sleep(1)
        meters = service.cpu_seconds, service.sleeps, tracer.probe_ns, tracer.cpu_seconds
        before = [meter() for meter in meters]
        load(service, SHARE_SECONDS)
        used, sleeps, probe_ns, tracing = (meter() - was for meter, was in zip(meters, before))
    return (
        f"at {sleeps / SHARE_SECONDS:,.0f} sleeps/s the probes add {probe_ns / 1e9 / used:.1%} to "
        f"its CPU time, and the tracer {tracing / used:.1%}"
    )


def load_under(
    name: str, service: Program, tracing: Callable[[Program], AbstractContextManager[object]]
) -> Figures:
    before = service.megabytes("RssAnon")
    with tracing(service):
        time.sleep(0.5)  # so that no start-up, and no clean-up of the last trial, is counted
        return {name: load(service), f"{name} MB": service.megabytes("RssAnon") - before}


def throughput(what: str, command: Command, with_jfr: bool) -> None:
    with running(command, "port=") as service:
        load(service, 10)
        own = own_share(service)
        trials = [
            partial(load_under, "bare", service, nullcontext),
            partial(load_under, "ours", service, lambda service: attached(service.pid)),
        ]
        if with_jfr:
            trials.append(partial(load_under, "jfr", service, recording))
        rate = interleave(HTTP_ROUNDS, *trials)

    def outcome(name: str) -> str:
        return f"{rate[name].over(rate['bare'], 100).show('%')}, {rate[f'{name} MB'][0]:+.1f} MB"

    row(
        f"throughput and memory of {what}", f"{outcome('ours')}; {own}",
        f"untraced: {rate['bare'].show('/s')}" + (f"; JFR: {outcome('jfr')}" if with_jfr else ""),
        "within 1%", rate["ours"].over(rate["bare"]).median >= 0.99,
    )


def http() -> None:
    jvm = java("HttpService", "-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch")
    for steps, kind in ((BUSY_STEPS, "a busy"), (0, "an empty")):
        throughput(f"{kind} virtual-thread HTTP service", [*jvm, steps], with_jfr=True)
        throughput(f"{kind} fiber one", [BUILD / "bench/fiber-http", steps], with_jfr=False)
