"""The differential test at five times the machine's cores. Only `make test-loaded` runs it."""

import os

import pytest

import jvm
from harness import needs_root
from test_java_differential import check_unloading, compare_late, whole_share

pytestmark = needs_root

LOAD = 5 * len(os.sched_getaffinity(0))


@jvm.each_jdk
@pytest.mark.parametrize("option", [
    "-XX:+UseG1GC", "-XX:+UseParallelGC", "-XX:+UseZGC", "-XX:+UseShenandoahGC", "-XX:-UsePerfData"
])
def test_unloading_on_a_loaded_machine(bench, version, option):
    options = ["-Dunloading=true", option]
    check_unloading(compare_late(bench, version, *options, tasks=768, busy_loops=LOAD))


@jvm.each_jdk
def test_young_collections_cost_a_late_tracer_no_stacks(bench, version):
    options = ["-XX:+UseSerialGC", "-Xmn8m", "-Dsurvivors=16", "-XX:MetaspaceSize=256m"]
    assert whole_share(compare_late(bench, version, *options, tasks=768, busy_loops=LOAD)) >= 0.99
