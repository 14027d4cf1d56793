"""Corners of HotSpot, where the adapter relies on more than the VM's tables say."""

import functools

import pytest

import jvm
from harness import MS, functions, needs_root, pins
from jvm import each_jdk

pytestmark = needs_root

CASES = [
    "SynchronizedNative",
    "RepeatedWaits",
    "ReplacedClasses",
    "ComputesAcrossGc",
    "CriticalDowncall",
]


@functools.cache
def traced(version):
    return jvm.Traced(version, *CASES, options=["-Xmx48m", "-Xbatch"])


def locks(pin):
    return [(frame["function"], frame["locks"]) for frame in pin["frames"] if frame.get("locks")]


@each_jdk
def test_a_native_wrapper_holds_its_receiver_or_its_class(version):
    assert [locks(pin) for pin in traced(version).pins_of("SynchronizedNative")] == [
        [("SynchronizedNative.step", ["SynchronizedNative"])],
        [("SynchronizedNative.vacuum", ["SynchronizedNative.class"])],
    ]


@each_jdk
def test_each_wait_is_a_pin_and_releases_only_its_monitor(version):
    found = traced(version).pins_of("RepeatedWaits")
    assert [(pin["waiting_for"]["lock"], locks(pin)) for pin in found] == 3 * [
        ("int[]", [("RepeatedWaits.poll", ["java.lang.StringBuilder"])])
    ]


@each_jdk
def test_an_unloaded_class_leaves_no_name_behind(version):
    found = traced(version).pins_of("ReplacedClasses")
    names = [f"Plugin{number}" for number in range(10, 18)]
    assert [locks(pin) for pin in found] == [[(f"{name}.run", [name])] for name in names]


@each_jdk
def test_a_collection_neither_ends_a_mount_nor_hides_a_yield(version):
    found = traced(version).pins_of("ComputesAcrossGc")
    (pin,) = [pin for pin in found if pin["reason"] == "CPU"]
    assert pin["task"]["name"] == "greedy"
    assert pin["duration_ns"] > 200 * MS
    assert "ComputesAcrossGc.compute" in functions(pin)


@each_jdk
def test_a_critical_downcall_that_blocks(version):
    (pin,) = traced(version).pins_of("CriticalDowncall")
    assert pin["reason"] == "NATIVE"
    assert "CriticalDowncall.readSensor" in functions(pin)


TICK_CALLERS = {
    "Ticks.third": "Ticks.second",
    "Ticks.second": "Ticks.first",
    "Ticks.first": "Ticks$Square.area",
    "java.lang.System.arraycopy": "Ticks.copy",
    "Ticks.copy": "Ticks$Circle.area",
    "java.lang.System.nanoTime": "Ticks.readClock",
    "Ticks.readClock": "Ticks$Line.area",
    **{f"Ticks${shape}.area": "Ticks.measure" for shape in ("Square", "Circle", "Line")},
    "Ticks.measure": "Ticks.compute",
    "CpuHog.carrierCpuNanos": "Ticks.compute",
    "Ticks.compute": "java.lang.VirtualThread.run",
}


@each_jdk
@pytest.mark.parametrize("compiler", ["-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
def test_a_tick_anywhere_skips_no_frame_and_adds_none(bench, version, compiler):
    process = jvm.start_cases(bench, version, "Ticks", options=[compiler, "-XX:-Inline"])
    tracer = bench.attach(process.pid, "--cpu-threshold", "10ms")
    jvm.proceed(process).finish()
    tracer.finish()
    # The first task also loads classes.
    later = sorted(jvm.tasks(process.output, "Ticks"))[1:]
    found = [pin for pin in pins(tracer.trace, "--reason", "CPU") if pin["task"]["id"] in later]
    stacks = [functions(pin) for pin in found if pin["stack"] == "whole"]
    assert len(stacks) >= 0.75 * len(found) > 0
    for names in stacks:
        start = next(i for i, name in enumerate(names) if name in TICK_CALLERS)
        assert names[start + 1:] == [TICK_CALLERS[name] for name in names[start:-1]]
