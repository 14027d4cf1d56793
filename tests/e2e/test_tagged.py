"""Pins of programs that use only the public tag API, in each way that they can be linked."""

import functools
import re
import tempfile
from pathlib import Path

import pytest
from harness import (
    MS, PROGRAMS, ROOT, SAMPLES, Bench, either_source, functions, json_lines, needs_root, pins,
    pinsnoop, report, through, wait_until,
)

pytestmark = needs_root

# Task: the reason, the operation, and the locks with the functions that hold them.
CASES = {
    "mutex": ("MUTEX", "nanosleep", {"first_lock": "mutex"}),
    "nested": ("MUTEX", "nanosleep", {"first_lock": "mutex", "second_lock": "nested"}),
    "out_of_order": ("MUTEX", "nanosleep", {"second_lock": "out_of_order"}),
    "recursive": ("MUTEX", "nanosleep", {"recursive_lock": "recursive"}),
    "tried": ("MUTEX", "nanosleep", {"first_lock": "tried"}),
    "timed": ("MUTEX", "nanosleep", {"first_lock": "timed"}),
    "clocked": ("MUTEX", "nanosleep", {"first_lock": "clocked"}),
    "reader": ("MUTEX", "nanosleep", {"table_lock": "reader"}),
    "writer": ("MUTEX", "nanosleep", {"table_lock": "writer"}),
    "robust": ("MUTEX", "nanosleep", {"robust_lock": "robust"}),
    "too_many": ("MUTEX", "nanosleep", {"pthread_mutex_t": "too_many"}),
    "in_child": ("MUTEX", "nanosleep", {"first_lock": "mutex"}),
    "failed_try": ("SYSCALL", "nanosleep", {}),
    "condition_wait": ("SYSCALL", "futex", {}),
    "pinned": ("CRITICAL_SECTION", "nanosleep", {}),
    "mutex_wait": ("MUTEX_WAIT", "mutex", {}),
    "rwlock_wait": ("MUTEX_WAIT", "mutex", {}),
    "pipe_read": ("FILE_IO", "pipe", {}),
    "socket_read": ("SYSCALL", "socket", {}),
    "polling": ("SYSCALL", "poll", {}),
    "futex": ("SYSCALL", "futex", {}),
    "resource_wait": ("SYSCALL", "nanosleep", {}),
    "nap": ("SYSCALL", "nanosleep", {}),
}


@functools.cache
def traced(*command, options=()):
    """The pins of one run, by task name. A cold disk adds page faults, which are left out."""
    with tempfile.TemporaryDirectory() as folder:
        run = Bench(Path(folder)).run(*command, options=("--threshold", "15ms", *options))
        found = [pin for pin in pins(run.trace) if pin["operation"] != "page_fault"]
    by_name = {pin["task"]["name"]: pin for pin in found}
    assert len(by_name) == len(found), "a task has two pins"
    return by_name


def cases(variant):
    return traced(PROGRAMS / f"tagged-{variant}")


def holders(pin):
    return {lock: frame["function"] for frame in pin["frames"] for lock in frame["locks"]}


def kinds(found):
    return {name: (pin["reason"], pin["operation"]) for name, pin in found.items()}


@pytest.mark.parametrize("variant", ["archive", "shared", "static"])
def test_each_block_has_its_reason_and_holders(variant):
    found = cases(variant)
    assert {name: (*kinds(found)[name], holders(found[name])) for name in found} == CASES


def test_a_stripped_static_program_gives_offsets():
    found = cases("stripped")
    assert kinds(found) == {name: case[:2] for name, case in CASES.items()}
    assert set(functions(found["mutex"])) == {None}
    (lock,) = found["mutex"]["locks"]
    assert lock["name"] == "pthread_mutex_t" and lock["taken_at"]["offset"]


def test_a_runtime_that_is_loaded_late_is_found():
    found = traced(PROGRAMS / "tagged_host", PROGRAMS / "tagged-plugin")
    assert found.keys() == CASES.keys()
    assert "mutex" in functions(found["mutex"])
    assert found["mutex_wait"]["reason"] == "MUTEX_WAIT"


@pytest.mark.parametrize(
    "command",
    [(PROGRAMS / "tagged-archive",), (PROGRAMS / "tagged_host", PROGRAMS / "tagged-plugin")],
    ids=["a second copy", "a plugin"],
)
def test_preloading_the_library_gives_the_same_locks(command):
    found = traced(*command, options=("--mutexes",))
    assert holders(found["nested"]) == CASES["nested"][2]


def test_the_holder_has_its_file_and_line():
    source = (ROOT / "tests/programs/tagged.c").read_text().splitlines()
    (frame,) = [frame for frame in cases("archive")["mutex"]["frames"] if frame["locks"]]
    assert frame["file"].endswith("tagged.c") and frame["origin"] == "app"
    assert "naps under the mutex" in source[frame["line"] - 1]


@pytest.mark.parametrize("task,lock", [("mutex_wait", "first_lock"), ("rwlock_wait", "table_lock")])
def test_a_waiter_names_the_owning_task(task, lock):
    pin = cases("archive")[task]
    assert pin["waiting_for"]["lock"] == lock
    assert pin["waiting_for"]["owner_task"] == 2**63 - 1
    assert pin["waiting_for"]["owner_tid"] not in (None, pin["carrier"]["tid"])


def test_the_sleeps_of_one_wait_are_one_pin():
    pin = cases("archive")["resource_wait"]
    assert pin["duration_ns"] >= 74 * MS
    assert pin["waiting_for"]["lock"] == "accounts"
    assert pin["waiting_for"]["owner_task"] is None


def test_locks_past_the_list_are_shown_as_such():
    assert "more locks than the 12 listed" in str(cases("archive")["too_many"])


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_a_guard_is_held_by_the_function_that_declares_it(level):
    found = traced(PROGRAMS / f"tagged_guards-{level}")
    assert len(found) == 4
    for guard, pin in found.items():
        ((lock, holder),) = holders(pin).items()
        assert lock == ("shop::price_lock" if guard == "shared_lock" else "shop::cart_lock")
        assert "shop::guarded" in holder


def test_a_boost_fiber_keeps_its_id_as_it_moves_and_only_the_true_pin_shows(bench):
    run = bench.run(SAMPLES / "boost-orders", options=["--tasks"])
    task, first_thread, thread = map(int, re.findall(r" (\d+)", run.stdout))
    found = pins(run.trace)
    (pin,) = [pin for pin in found if pin["operation"] == "nanosleep"]
    assert pin["task"] == {"id": task, "name": "order-1"}
    assert pin["carrier"]["tid"] == thread != first_thread
    assert pin["reason"] == "MUTEX" and pin["duration_ns"] >= 59 * MS
    assert holders(pin) == {"ledger_lock": "write_ledger"}
    assert report(run.trace)["tasks"]["ended"] == 8
    # On a busy machine, the two threads can also meet at a std::mutex of Boost's own.
    assert {pin["operation"] for pin in through(found, "reserve_stock")} <= {"mutex", "page_fault"}


def waiters_of_hang(process, hang, source):
    """By task or thread name, from the first snapshot that shows the hang."""

    def snapshot():
        text = pinsnoop("snapshot", process.pid, "--format", "json", "--source", source).stdout
        return [line for line in json_lines(text) if line["type"] == "graph" and line["hang"]]

    (graph,) = wait_until(snapshot, "the hang")
    assert graph["hang"] == hang
    return {each["task"]["name"] or each["thread"]["name"]: each for each in graph["waiters"]}


@either_source
def test_a_cycle_is_followed_through_both_kinds_of_lock_and_a_plain_thread(bench, source):
    process = bench.start(PROGRAMS / "tagged_tangle").expect("ready")
    waiters = waiters_of_hang(process, "deadlock", source)
    assert {
        name: (each["activity"], each["waiting_for"]["lock"], each["in_deadlock"])
        for name, each in waiters.items()
    } == {
        "reader": ("pinned", "catalogue", False),
        "editor": ("pinned", "index_lock", True),
        "indexer": ("blocked", "catalogue", True),
    }
    assert "reindex" in functions(waiters["indexer"])


@either_source
def test_the_next_taker_of_a_free_lock_has_its_stack_without_a_carrier(bench, source):
    process = bench.start(SAMPLES / "lab", "hang").expect("ready")
    waiters = waiters_of_hang(process, "no_carrier", source)
    wait = waiters["checkout-1"]["waiting_for"]
    assert (wait["lock"], wait["free"], wait["next_task_name"]) == ("order-log", True, "auditor")
    assert waiters["auditor"]["activity"] == "runnable"
    assert "audit_orders" in functions(waiters["auditor"])
