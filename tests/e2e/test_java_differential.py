"""Our pins and stacks against the JVM's own account, and on a server that others wrote."""

import collections
import functools
import glob
import http.client
import re
import socket
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import jvm
from harness import AS_NOBODY, MS, functions, needs_root, pins, report, through

pytestmark = needs_root

JARS = {
    "tomcat10-embed-core": "libtomcat10-embed-java",
    "jakarta-annotation-api": "libjakarta-annotation-api-java",
    "postgresql": "libpostgresql-jdbc-java",
}


def as_the_jvm_prints(frame):
    return f"{frame['function']}:{frame['file']}:{frame['line'] or -2}"


def frames_from_leaf(pin):
    """The JVM's trace is taken in Walk.leaf, so it lacks the frames that block."""
    start = functions(pin).index("Differential$Walk.leaf")
    return [as_the_jvm_prints(frame) for frame in pin["frames"][start:]]


def check_locks(pin):
    """A lock can go unnamed during a collection, but is never misnamed or misplaced."""
    for frame in pin["frames"]:
        locked = frame["function"] == "Differential$Walk.underMonitor"
        assert frame["locks"] in ([["Differential$Walk"], [None]] if locked else [[]])


@jvm.each_jdk_and_zgc
def test_pins_match_jfr_and_frames_match_stack_traces(bench, version, collector):
    options = [f"-XX:+Use{collector}", "-Xmx64m"]
    process = jvm.start_cases(bench, version, "Differential", options=options, carriers=8)
    jvm.proceed(process).expect("WARM")
    tracer = bench.attach(process.pid)
    jvm.proceed(process).finish()
    tracer.finish()

    theirs = re.findall(r"^STACK (\d+) (.*)$", process.output, re.M)
    stacks = {int(task): frames.split() for task, frames in theirs}
    # A sleep that a collection delays can be over before the task blocks.
    recorded = re.findall(r"^JFR (\d+) (\d+)$", process.output, re.M)
    jfr = {int(task) for task, duration in recorded if int(duration) >= 10 * MS}
    assert len(stacks) == 600 and len(jfr) >= 500
    assert process.output.count("GC\n") >= 20

    ours = collections.defaultdict(list)
    for pin in through(pins(tracer.trace), "Differential$Walk.block"):
        ours[pin["task"]["id"]].append(pin)
    assert jfr <= ours.keys() <= stacks.keys()

    found = [pin for task in ours.values() for pin in task]
    for pin in found:
        frames, expected = frames_from_leaf(pin), stacks[pin["task"]["id"]]
        assert frames == (expected if pin["stack"] == "whole" else expected[: len(frames)])
        check_locks(pin)
    assert sum(pin["stack"] == "whole" for pin in found) >= 0.99 * len(found)


def need_file(pattern, package):
    found = max(glob.glob(pattern), default=None)
    return found or pytest.skip(f"{package} is not installed; run tools/setup test")


def start_postgresql(bench):
    programs = Path(need_file("/usr/lib/postgresql/*/bin/initdb", "postgresql")).parent
    data = bench.folder / "data"
    initdb = [programs / "initdb", "--no-sync", "--auth=trust", "--username=shop", data]
    subprocess.run([*AS_NOBODY, *initdb], check=True, capture_output=True, cwd=bench.folder)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""]
    return bench.start(*AS_NOBODY, *server).expect("ready to accept connections"), port


def get_order(port, _):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("GET", "/orders")
    with connection.getresponse() as response:
        return response.read()


def driver_version():
    manifest = zipfile.Path("/usr/share/java/postgresql.jar", "META-INF/MANIFEST.MF").read_text()
    return tuple(map(int, re.search(r"Implementation-Version: (\d+)\.(\d+)", manifest).groups()))


def test_tomcat_with_the_postgresql_driver(bench):
    jars = [need_file(f"/usr/share/java/{jar}.jar", package) for jar, package in JARS.items()]
    classes = jvm.javac(21, [jvm.SOURCES / "server/OrderServer.java"], "-cp", ":".join(jars))
    database, database_port = start_postgresql(bench)
    url = f"jdbc:postgresql://127.0.0.1:{database_port}/postgres?user=shop"
    path = ":".join([str(classes), *jars])
    server = bench.start(jvm.home(21) / "bin/java", "-cp", path, "OrderServer", url).expect("READY")
    port = int(re.search(r"PORT (\d+)", server.output)[1])

    tracer = bench.attach(server.pid)
    with ThreadPoolExecutor(8) as clients:
        assert set(clients.map(functools.partial(get_order, port), range(300))) == {b"order"}
    tracer.interrupt()
    database.interrupt()

    execute = "org.postgresql.core.v3.QueryExecutorImpl.execute"
    found = [pin for pin in through(pins(tracer.trace), execute) if pin["reason"] == "MONITOR"]
    if driver_version() >= (42, 6):  # it has a ReentrantLock in place of the monitor
        assert not found
        return
    assert len(found) >= 285
    for pin in found:
        frames = {frame["function"]: frame for frame in reversed(pin["frames"])}
        assert frames[execute]["origin"] == "library"
        assert frames[execute]["locks"] == ["org.postgresql.core.v3.QueryExecutorImpl"]
        assert frames["OrderServer.findOrder"]["origin"] == "app"
        assert frames["org.apache.catalina.core.StandardWrapperValve.invoke"]["origin"] == "library"

    worst = report(tracer.trace)["sites"][0]
    assert worst["reason"] == "MONITOR"
    assert worst["holder"]["function"] == execute
    assert worst["frame"]["function"] == "OrderServer.findOrder"
