"""Corners of HotSpot, where the adapter relies on more than the VM's tables say."""

import functools

import jvm
from harness import MS, functions, needs_root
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
