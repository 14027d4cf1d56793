"""A JVM's life as the tracer meets it: started, forked, stopped, too old, or out of reach."""

import re
import shutil
import signal
import time

import jvm
from harness import (
    AS_NOBODY, PINSNOOP, ROOT, functions, needs_root, pins, pinsnoop, report, through,
)
from jvm import each_jdk

pytestmark = needs_root


@each_jdk
def test_run_sees_the_first_pin_and_the_last(bench, version):
    found = pins(bench.run(*jvm.java(version, "FirstAndLast")).trace)
    for initializer in ("FirstAndLast$First.<clinit>", "FirstAndLast$Last.<clinit>"):
        (pin,) = through(through(found, initializer), "FirstAndLast.nap")
        assert (pin["reason"], pin["task"]["name"]) == ("CLASS_INIT", "brief")
        assert not pin["ongoing"]


def test_a_pin_from_before_the_jvm_is_recognised_is_lost(bench):
    tracer = bench.run_ahead(*jvm.java(21, "Case", "SleepInSynchronized", "Healthy"))
    tracer.expect("SERVING").send_signal(signal.SIGCONT)
    jvm.proceed(tracer.expect("OpenJDK")).finish()
    assert not through(pins(tracer.trace), "SleepInSynchronized.backOffBeforeRetry")
    assert report(tracer.trace)["lost"] >= 1


def test_run_follows_a_launcher_into_the_jvms_that_it_forks(bench):
    result = bench.run(*jvm.java(21, "Launcher", *jvm.java(25, "Case", "StaticInitBlocks")))
    found = through(pins(result.trace), "StaticInitBlocks.downloadRates")
    forked = [int(pid) for pid in re.findall(r"FORKED (\d+)", result.stdout)]
    assert len(forked) == 2
    assert [pin["pid"] for pin in found] == forked


@each_jdk
def test_the_shop_sample(bench, version):
    result = bench.run(jvm.home(version) / "bin/java", ROOT / "samples/java/Shop.java")
    found = pins(result.trace)
    assert result.stdout == "20 orders placed\n"
    assert [pin["reason"] for pin in through(found, "Shop$TaxTable.download")] == ["CLASS_INIT"]
    assert [pin["reason"] for pin in through(found, "Shop$Invoice.render")] == ["CPU"]
    back_offs = [pin["reason"] for pin in through(found, "Shop$Gateway.backOff")]
    assert back_offs.count("MONITOR") == (5 if jvm.monitors_pin(version) else 0)


def test_every_wait_of_256_carriers_is_one_whole_pin(bench):
    trace = bench.run(*jvm.java(21, "SpareCarriers", 256, 8), options=["-q"]).trace
    waits = through(pins(trace, "--reason", "MONITOR_WAIT"), "SpareCarriers.waitOften")
    assert len({pin["carrier"]["tid"] for pin in waits}) == 256
    assert len(waits) == 256 * 8 and {pin["stack"] for pin in waits} == {"whole"}


def test_a_jdk_without_virtual_threads_is_told_so(bench):
    (bench.folder / "Idle.java").write_text(
        "class Idle { public static void main(String[] a) throws Exception {"
        ' System.out.println("READY"); System.in.read(); } }'
    )
    process = bench.start(jvm.home(17) / "bin/java", "Idle.java").expect("READY")
    message = pinsnoop("attach", process.pid, "-o", bench.new_trace(), "-d", "1s", status=3).stderr
    assert "17" in message and "virtual threads" in message


@each_jdk
def test_stopping_and_continuing_is_no_pin(bench, version):
    process = jvm.start_cases(bench, version, "Healthy", carriers=2)
    tracer = bench.attach(process.pid)
    jvm.proceed(process).expect("SERVING")
    for _ in range(3):
        time.sleep(0.1)
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        process.send_signal(signal.SIGCONT)
    jvm.proceed(process).finish()
    tracer.finish()
    assert [pin for pin in pins(tracer.trace) if pin["duration_ns"] >= jvm.NOISE_NS] == []


def test_a_thread_that_the_vm_suspends_to_sample_it_is_not_pinned(bench):
    recording = "-XX:StartFlightRecording:settings=none,+jdk.ExecutionSample#enabled=true"
    command = jvm.java(25, f"{recording},+jdk.ExecutionSample#period=1ms", "Case", "NegSampled")
    trace = bench.run(*command, options=["-q", "--threshold", "1us"]).trace
    assert [pin for pin in pins(trace) if pin["syscall"] == "rt_sigsuspend"] == []
    assert sum(carrier["paused_ns"] for carrier in report(trace)["carriers"]) > 0


def test_a_jdk_that_was_deleted_since_it_started(bench):
    jdk = jvm.copy_of_jdk(21, bench.folder)
    process = jvm.start_cases(bench, 21, "SleepInSynchronized", jdk=jdk)
    shutil.rmtree(jdk)
    tracer = bench.attach(process.pid)
    jvm.proceed(process).finish()
    tracer.finish()
    (pin,) = through(pins(tracer.trace), "SleepInSynchronized.backOffBeforeRetry")
    assert (pin["reason"], pin["task"]["name"]) == ("MONITOR", "payment-1")


def test_a_jvm_in_another_pid_namespace(bench):
    container = ["unshare", "--pid", "--mount-proc", "--kill-child"]
    process = jvm.start_cases(bench, 21, "ContendedMonitorEnter", prefix=container)
    with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
        pid = int(children.read())
    tracer = bench.attach(pid)
    jvm.proceed(process).finish()
    tracer.finish()
    (pin,) = through(pins(tracer.trace), "ContendedMonitorEnter.postEntry")
    assert (pin["reason"], pin["pid"]) == ("MONITOR_ENTER", pid)
    assert pin["waiting_for"]["owner_tid"] > 100  # as the host numbers it


@each_jdk
def test_an_ordinary_user_gets_sampled_pins(bench, version):
    # Copies, since the originals may be in a home that is closed to others.
    program, jdk = shutil.copy(PINSNOOP, bench.folder), jvm.copy_of_jdk(version, bench.folder)
    cases = ["NegSemaphoreWait", "StaticInitBlocks", "JniUpcallParks", "NegReentrantLockSleep"]
    command, trace = jvm.java(version, "Case", *cases, jdk=jdk), bench.new_trace()
    bench.start(*AS_NOBODY, program, "run", "-o", trace, "--", *command).finish()
    found = [pin for pin in pins(trace) if pin["duration_ns"] >= jvm.NOISE_NS]
    assert [(pin["reason"], pin["task"]["name"], pin["sampled"]) for pin in found] == [
        ("CLASS_INIT", "invoice-1", True),
        ("NATIVE", "export-1", True),
    ]
    assert "JniUpcallParks.exportTable" in functions(found[1])
