"""Programs with no runtime that we know: plain threads and their locks."""

import pytest
from harness import PROGRAMS, functions, needs_root, pins, pinsnoop, report, wait_until

PTHREADS = PROGRAMS / "pthreads"
HELD = {
    "holds_plain": ["cache_lock"],
    "holds_field": ["state+0x28"],
    "holds_heap": ["pthread_mutex_t"],
    "holds_tried": ["cache_lock"],
    "holds_timed": ["cache_lock"],
    "holds_recursive": ["tree_lock"],
    "holds_second": ["index_lock"],
    "holds_read": ["table_lock"],
    "holds_write": ["table_lock"],
    "holds_across_condition": ["index_lock"],
}
WAITED_FOR = {
    "waits_plain": "cache_lock",
    "waits_timed": "cache_lock",
    "waits_robust": "robust_lock",
    "waits_inheriting": "inheriting_lock",
    "waits_read": "table_lock",
    "waits_write": "table_lock",
}

pytestmark = needs_root


def attached(bench, program, scene, *options):
    process = bench.start(program, scene).expect("ready")
    tracer = bench.attach(process.pid, "--threshold", "10ms", *options)
    process.communicate()
    tracer.finish()
    return process, tracer


def step_of(pin):
    """The outermost function that says what to make of the sleep."""
    steps = [name for name in functions(pin) if name and name.startswith(("holds", "wai", "sil"))]
    return steps[-1] if steps else None


def check_held_locks(found):
    assert [step_of(pin) for pin in found] == [*HELD, "holds_from_helper"]
    assert {pin["reason"] for pin in found} == {"MUTEX"}
    holders = [(f["function"], f["locks"]) for pin in found for f in pin["frames"] if f["locks"]]
    assert holders == list(HELD.items())
    (lock,) = found[-1]["locks"]
    assert (lock["name"], lock["taken_at"]["function"]) == ("index_lock", "take_index")


def test_waits_and_owners_come_without_any_option(bench):
    process, tracer = attached(bench, PTHREADS, "contend")
    found = pins(tracer.trace)
    assert "each thread counts as its own task" in tracer.output
    assert {step_of(pin): pin["waiting_for"]["lock"] for pin in found} == WAITED_FOR
    for pin in found:
        assert (pin["reason"], pin["operation"]) == ("MUTEX_WAIT", "mutex")
        assert pin["waiting_for"]["owner_tid"] == process.pid
        assert pin["task"] == {"id": pin["carrier"]["tid"], "name": "waiter"}


def test_a_mutex_wait_is_known_without_any_symbol(bench):
    process, tracer = attached(bench, PROGRAMS / "pthreads_bare", "contend")
    waits = [pin["waiting_for"] for pin in pins(tracer.trace)]
    assert [(w["lock"], w["owner_tid"]) for w in waits] == [("pthread_mutex_t", process.pid)] * 4


def test_locks_held_need_the_option(bench):
    assert pins(bench.run(PTHREADS, "hold", input="").trace) == []


def test_run_sees_the_locks_held(bench):
    options = ["--mutexes", "--threshold", "10ms"]
    trace = bench.run(PTHREADS, "hold", options=options, input="").trace
    check_held_locks(pins(trace))
    whole = report(trace)
    assert whole["verdict"]["severity"] == "pinned" and "carriers" not in str(whole["verdict"])


def test_attach_sees_the_locks_held(bench):
    _, tracer = attached(bench, PTHREADS, "hold-attached", "--mutexes")
    check_held_locks(pins(tracer.trace))


@pytest.mark.parametrize("how", ["run", "attach"])
def test_a_lock_that_was_refused_or_is_waited_for_is_not_held(bench, how):
    if how == "run":
        trace = bench.run(PTHREADS, "contend", options=["--mutexes"], input="").trace
    else:
        trace = attached(bench, PTHREADS, "contend", "--mutexes")[1].trace
    waiters = [pin for pin in pins(trace) if pin["carrier"]["name"] == "waiter"]
    assert {step_of(pin) for pin in waiters} == set(WAITED_FOR)
    assert not any(pin["locks"] for pin in waiters)


def test_a_deadlock_is_explained(bench):
    process = bench.start(PTHREADS, "deadlock").expect("ready")

    def explanation():
        text = pinsnoop("snapshot", process.pid).stdout
        return "deadlock" in text.lower().replace("pthreads deadlock", "") and text

    text = wait_until(explanation, "the deadlock")
    for name in ("cache_lock", "index_lock", "cache_then_index", "index_then_cache"):
        assert name in text
