"""A JVM that is stuck or crowded: who waits for whom, and where the unmounted tasks are."""

import collections
import functools
import time

import pytest

import jvm
from harness import MS, ROOT, Bench, events, functions, json_lines, needs_root
from harness import pins, pinsnoop, report
from jvm import MODERN, each_jdk, each_jdk_and_zgc

pytestmark = needs_root

LOCKS = "java.util.concurrent.locks."
KNOTTED_PACKAGES = ["java.util.concurrent", "java.util.concurrent.locks"]


def snapshot(process):
    """Its lines, by type."""
    lines = collections.defaultdict(list)
    for line in json_lines(pinsnoop("snapshot", process.pid, "--format", "json").stdout):
        lines[line["type"]].append(line)
    return lines


def stuck(bench, version, case, **keywords):
    process = jvm.proceed(jvm.start_cases(bench, version, case, **keywords)).expect("STUCK")
    time.sleep(0.3)  # a thread says that it waits just before it does
    return process


def by_name(graph):
    """Each waiter, with the name of the one that it waits on."""
    names = [waiter["task"]["name"] or waiter["thread"]["name"] for waiter in graph["waiters"]]
    for waiter in graph["waiters"]:
        waiter["on"] = None if waiter["waits_on"] is None else names[waiter["waits_on"]]
    return dict(zip(names, graph["waiters"]))


@functools.cache
def tangle(version, collector):
    bench = Bench(jvm.new_folder())
    try:
        process = stuck(bench, version, "Tangle", carriers=12, options=[f"-XX:+Use{collector}"])
        return snapshot(process)["graph"][0]
    finally:
        bench.close()


@each_jdk_and_zgc
@pytest.mark.parametrize(
    "name, lock, owner, activity, frame",
    [
        ("lock-waiter", LOCKS + "ReentrantLock", "lock-owner", "parked", "holdLock"),
        ("reader", LOCKS + "ReentrantReadWriteLock", "writer", "blocked", "holdLock"),
        ("late-writer", LOCKS + "ReentrantReadWriteLock", "first-reader", "parked", "holdLock"),
        ("consumer", LOCKS + "ReentrantLock", "producer", "blocked", "awaitReply"),
        ("class-waiter", "Tangle$Settings", "initializer", "blocked", "loadSettings"),
        ("monitor-waiter", "Tangle$Catalog", "monitor-owner", None, "awaitReply"),
        ("chain-start", "Tangle$Ledger", "chain-middle", None, "holdMonitor"),
        ("chain-middle", "Tangle$Catalog", "chain-end", "blocked", "awaitReply"),
    ],
)
def test_the_owner_and_what_it_does(version, collector, name, lock, owner, activity, frame):
    waiters = by_name(tangle(version, collector))
    assert (waiters[name]["waiting_for"]["lock"], waiters[name]["on"]) == (lock, owner)
    assert not waiters[name]["in_deadlock"]
    in_monitor = "pinned" if jvm.monitors_pin(version) else "parked"
    assert waiters[owner]["activity"] == (activity or in_monitor)
    assert f"Tangle.{frame}" in functions(waiters[owner])


@each_jdk_and_zgc
def test_a_cycle_of_a_monitor_and_a_lock_is_a_deadlock(version, collector):
    graph = tangle(version, collector)
    cycle = {name: waiter["on"] for name, waiter in by_name(graph).items() if waiter["in_deadlock"]}
    assert cycle == {"cycle-1": "cycle-2", "cycle-2": "cycle-1"}
    assert graph["hang"] == "deadlock"


def test_a_free_lock_whose_next_taker_has_no_carrier(bench):
    process = stuck(bench, 21, "AllCarriersDeadlock", carriers=2)
    tracer = bench.attach(process.pid, "-d", "1500ms")
    tracer.finish()

    found = pins(tracer.trace)
    assert sorted(pin["task"]["name"] for pin in found) == ["request-1", "request-2"]
    for pin in found:
        assert pin["reason"] == "MONITOR" and pin["ongoing"] and pin["began_earlier"]
        assert "AllCarriersDeadlock.reportSpan" in functions(pin)
    for graph in (events(tracer.trace, "graph")[-1], snapshot(process)["graph"][0]):
        waiters = by_name(graph)
        assert graph["hang"] == "no_carrier"
        for name in ("request-1", "request-2"):
            assert waiters[name]["waiting_for"]["lock"] == LOCKS + "ReentrantLock"
            assert waiters[name]["waiting_for"]["free"] and waiters[name]["on"] == "next-in-line"
        assert waiters["next-in-line"]["activity"] == "runnable"
        assert "AllCarriersDeadlock.reportSpan" in functions(waiters["next-in-line"])


def test_a_free_permit_and_a_free_stamped_lock_have_next_takers_too(bench):
    (graph,) = snapshot(stuck(bench, MODERN, "FreeButNoCarrier", carriers=2))["graph"]
    waiters = by_name(graph)
    assert graph["hang"] == "no_carrier"
    for lock in ("permit", "stamp"):
        assert waiters[f"{lock}-waiter"]["waiting_for"]["free"]
        assert waiters[f"{lock}-waiter"]["on"] == f"{lock}-next"


@each_jdk
def test_an_owner_that_has_no_carrier_and_the_queue_behind_it(bench, version):
    lines = snapshot(stuck(bench, version, "Starved"))
    waiters = by_name(lines["graph"][0])
    assert lines["graph"][0]["hang"] == "no_carrier"
    assert (waiters["reader"]["on"], waiters["refresher"]["activity"]) == ("refresher", "runnable")
    (scheduler,) = lines["scheduler"]
    assert (scheduler["carriers"], scheduler["parallelism"], scheduler["queued"]) == (1, 1, 6)


def test_a_spare_carrier_is_counted():
    readings = events(jvm.Traced(21, "ObjectWait").trace, "scheduler")
    assert (2, 1) in {(reading["carriers"], reading["parallelism"]) for reading in readings}


def wait_of(group):
    own = (frame["function"] for frame in group["frames"] if frame["origin"] == "app")
    return group["kind"], group["name"], next(own, None)


def start_crowd(bench, version, *options):
    process = jvm.start_cases(bench, version, "Crowd", options=options, carriers=2)
    return jvm.proceed(process).expect("PARKED")


def count_waits(census):
    counts = collections.Counter()
    for group in census["groups"]:
        counts[wait_of(group)] += group["tasks"]
        assert 200 <= group["stack_bytes"] / group["tasks"] <= 20_000
    return counts


def crowd(unit):
    return {
        ("semaphore", "java.util.concurrent.Semaphore", "Crowd.borrowConnection"): 4 * unit,
        ("sleep", "Thread.sleep", "Case.pause"): 3 * unit,
        ("mutex", LOCKS + "ReentrantLock", "Crowd.reserveStock"): 2 * unit,
        ("condition", LOCKS + "Condition", "Crowd.takeJob"): unit,
        ("join", "StructuredTaskScope.join", "Crowd.forkAndJoin"): 1,
        ("io", "socket", "Crowd.acceptClient"): 1,
    }


@each_jdk_and_zgc
def test_the_census_finds_tasks_of_executors_scopes_and_neither(bench, version, collector):
    (census,) = snapshot(start_crowd(bench, version, f"-XX:+Use{collector}"))["census"]
    assert {key: count for key, count in count_waits(census).items() if key[2]} == crowd(10)
    assert census["examined"] == census["tasks"]


def test_the_census_of_100000_tasks_is_a_sample(bench):
    process = start_crowd(bench, 21, "-Dcrowd=10000")
    (census,) = snapshot(process)["census"]
    assert census["examined"] < census["tasks"] == 100_002
    for key, count in crowd(10_000).items():
        assert count_waits(census)[key] == pytest.approx(count, abs=4000)  # five deviations

    # While tracing, even the list is a sample, and must not favour threads of one age.
    tracer = bench.attach(process.pid, "--tasks", "-d", "1s")
    tracer.finish()
    censuses = events(tracer.trace, "census")
    assert len(censuses) > 1
    for census in censuses:
        assert 5000 < count_waits(census)["sleep", "Thread.sleep", "Case.pause"] < 70_000


def test_the_census_says_when_the_jvm_hides_tasks(bench):
    lines = snapshot(start_crowd(bench, 21, "-Djdk.trackAllThreads=false"))
    tracked = {key: count for key, count in crowd(10).items() if key[0] != "sleep"}
    assert count_waits(lines["census"][0]) == tracked
    assert any("trackAllThreads" in note["text"] for note in lines["note"])


@pytest.mark.parametrize(
    "version, collector", [(21, "G1GC"), (MODERN, "ShenandoahGC"), (MODERN, "ZGC")]
)
def test_the_census_names_no_wrong_wait_under_a_busy_collector(bench, version, collector):
    command = jvm.java(version, f"-XX:+Use{collector}", "-Xmx128m", "Case", "Churn", carriers=2)
    censuses = events(bench.run(*command, options=["--tasks"]).trace, "census")
    groups = [group for census in censuses for group in census["groups"]]
    seen = {wait_of(group) for group in groups if group["kind"] != "queue"}
    assert seen and seen <= {
        ("sleep", "Thread.sleep", "Case.pause"),
        ("mutex", LOCKS + "ReentrantLock", "Churn.reserveStock"),
        ("semaphore", "java.util.concurrent.Semaphore", "Churn.borrowConnection"),
    }


def test_cycles_in_the_heap_end_the_census_and_spare_the_graph(bench):
    opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in KNOTTED_PACKAGES]
    lines = snapshot(stuck(bench, 21, "Knots", options=opens))
    assert lines["census"] == [] and "not counted" in lines["note"][0]["text"]
    waiting_for = by_name(lines["graph"][0])["waiter"]["waiting_for"]
    assert waiting_for["free"] and waiting_for["next_task"] is None


@functools.cache
def lab(version):
    classes = jvm.javac(version, [ROOT / "samples/java/Lab.java"])
    return [jvm.home(version) / "bin/java", "-cp", classes]


def figures(output):
    return {key: int(value) for key, value in (pair.split("=") for pair in output.split()[1:])}


@each_jdk
def test_sampled_permit_waits_match_the_labs_own(bench, version):
    result = bench.run(*lab(version), "Lab", "fibers-gated", options=["--tasks"])
    (wait,) = [wait for wait in report(result.trace)["waits"] if wait["kind"] == "semaphore"]
    assert wait["total_ns"] == pytest.approx(figures(result.stdout)["permit_wait_ms"] * MS, rel=0.2)
    assert wait["sampled"] and wait["places"][0]["frame"]["function"] == "Lab$Service.awaitPermit"


def test_the_lab_shows_the_wait_moving_from_the_queue_to_the_permits(bench):
    runs = {}
    for name in ("threads-wide", "fibers-wide", "threads-gated", "fibers-gated", "fibers-budget"):
        process = bench.start(*lab(21), "Lab", name)
        process.finish()
        run = runs[name] = figures(process.output)
        assert run["ok"] + run["expired"] + run["refused"] == 24
        assert run["peak"] <= run["permits"] == run["permits_free"]
    assert runs["fibers-wide"]["queue_wait_ms"] < runs["threads-wide"]["queue_wait_ms"]
    assert runs["fibers-gated"]["permit_wait_ms"] > runs["threads-gated"]["permit_wait_ms"]
    assert runs["fibers-budget"]["refused"] == 12 and runs["fibers-budget"]["expired"] > 0
