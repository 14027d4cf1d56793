"""`run` on fiber programs: what is a pin, what is not, and what passes through."""

import os
import re
import signal
import subprocess

import pytest
from harness import (
    FIBERS, LAB, MS, PINSNOOP, ROOT, events, first_app_frame, functions, json_lines, need_program,
    needs_root, pins, pinsnoop, report, through, wait_until,
)

pytestmark = needs_root


def source_line(frame):
    return (ROOT / frame["file"]).read_text().split("\n")[frame["line"] - 1]


def test_one_pin_with_its_task_carrier_lock_and_line(bench):
    result = bench.run(LAB, "pin")
    (pin,) = pins(result.trace)
    (holder,) = [frame for frame in pin["frames"] if frame["locks"]]
    elapsed_ms = float(re.search(r"elapsed_ms=(\S+)", result.stdout)[1])

    assert 100 * MS <= pin["duration_ns"] <= (elapsed_ms + 0.1) * MS
    assert (pin["reason"], pin["ongoing"], pin["sampled"]) == ("MUTEX", False, False)
    assert pin["task"] == {"id": 1, "name": "payment-1"}
    assert pin["carrier"]["name"].startswith("carrier-")
    assert (holder["function"], holder["locks"]) == ("charge_card", ["gateway_lock"])
    assert "back_off(" in source_line(holder)
    assert "pinsnoop_fiber_sleep(" in source_line(first_app_frame(pin))
    assert "<== holds gateway_lock" in result.stderr


def test_a_trace_stands_alone(bench):
    lab = bench.share(LAB)
    trace = bench.run(lab, "pin").trace
    lab.unlink()
    os.chown(trace, 65534, 65534)

    subprocess.run([need_program("zstd"), "-qt", trace], check=True)
    lines = json_lines(bench.as_nobody("replay", trace, "--format", "json").stdout)
    assert through([line for line in lines if line["type"] == "pin"], "charge_card")
    assert "back_off (samples/lab/pin.c" in bench.as_nobody("report", trace).stdout


def test_a_pin_in_a_process_that_lives_for_milliseconds_is_never_missed(bench):
    script = f"for i in 1 2 3 4 5 6 7 8; do {FIBERS} brief; done"
    trace = bench.run("sh", "-c", script).trace
    assert len(pins(trace)) + report(trace)["lost"] == 8
    assert through(pins(trace), "pin_briefly")


def test_forks_and_execs_are_followed(bench):
    found = pins(bench.run("sh", "-c", f"{LAB} pin & (env {LAB} pin); wait; exec {LAB} pin").trace)
    assert len({pin["pid"] for pin in through(found, "charge_card")}) == len(found) == 3


def test_a_fiber_that_moves_keeps_its_id(bench):
    result = bench.run(FIBERS, "move")
    found = through(pins(result.trace), "sleep_under_lock")
    for name, number in map(str.split, result.stdout.splitlines()):
        own = [pin for pin in found if pin["task"]["name"] == name]
        assert {pin["task"]["id"] for pin in own} == {int(number)}
        assert len({pin["carrier"]["tid"] for pin in own}) > 1


def test_time_spent_preempted_is_no_pin(bench):
    trace = bench.run(FIBERS, "preempted", options=["--cpu-threshold", "100ms"]).trace
    assert not through(pins(trace), "compute_under_lock")
    assert sum(carrier["preempted_ns"] for carrier in report(trace)["carriers"]) > 200 * MS


def test_computing_without_yielding_is_a_pin(bench):
    found = pins(bench.run(LAB, "cpu", options=["--cpu-threshold", "20ms"]).trace)
    (pin,) = [pin for pin in found if pin["reason"] == "CPU"]
    assert "check_for_fraud" in functions(pin)
    assert (pin["task"]["name"], pin["ongoing"]) == ("fraud-check", False)


def test_computing_between_yields_is_not(bench):
    assert not pins(bench.run(FIBERS, "yielding").trace, "--reason", "CPU")


def test_signals_do_not_split_a_pin(bench):
    (pin,) = through(pins(bench.run(FIBERS, "signals").trace), "sleep_under_lock")
    assert pin["duration_ns"] > 50 * MS


def test_a_sample_from_before_the_runtime_appeared_is_no_pin_of_its(bench):
    found = pins(bench.run(FIBERS, "late").trace)
    (own,) = through(found, "pin_once")
    assert (own["reason"], own["task"]["name"]) == ("MUTEX", "fiber-0")
    assert all(pin["reason"] and pin["frames"] for pin in found)
    for early in (pin for pin in found if pin is not own):
        assert early["task"]["id"] == early["carrier"]["tid"], "a plain thread is its own task"
        assert early["time_ns"] < own["time_ns"]


def test_a_page_fault_is_file_io(bench):
    (pin,) = through(pins(bench.run(FIBERS, "fault").trace), "touch_page")
    assert (pin["reason"], pin["operation"]) == ("FILE_IO", "page_fault")


def test_pins_under_the_threshold_and_idle_time_count_in_the_totals(bench):
    summary = report(bench.run(LAB, "pin", options=["--threshold", "30 s"]).trace)
    busy, idle = sorted(summary["carriers"], key=lambda carrier: -carrier["pinned_ns"])
    assert summary["sites"] == []
    assert busy["short_count"] >= 1
    assert busy["pinned_ns"] == busy["short_ns"] >= 100 * MS
    assert idle["idle_ns"] >= 50 * MS


def test_a_storm_loses_nothing(bench):
    result = bench.run(LAB, "storm", "-r", "5000", "-d", "1", "-p", "1.5", options=["-q"])
    summary = report(result.trace)
    counted = sum(site["count"] for site in summary["sites"] if "write_journal" in site["title"])
    short = sum(carrier["short_count"] for carrier in summary["carriers"])
    made = int(re.search(r"pins=(\d+)", result.stdout)[1])
    # A sleep that was preempted on its way in can end under the threshold, or not begin.
    assert summary["lost"] == 0
    assert 0.95 * made <= counted + short and counted <= made


def test_past_capacity_stacks_are_shed_first_and_every_pin_is_counted(bench):
    storm = bench.start(LAB, "storm", "-c", "32", "-r", "12000", "-s", "300", "-d", "600")
    tracer = bench.attach(storm.expect("ready").pid, "-q")
    tracer.send_signal(signal.SIGSTOP)
    before = sleeps(storm.pid)
    wait_until(lambda: sleeps(storm.pid) > before + 60000, "the ring to overflow")
    tracer.send_signal(signal.SIGCONT)
    storm.kill()
    tracer.finish()

    summary = report(tracer.trace)
    pinned_ns = sum(carrier["pinned_ns"] for carrier in summary["carriers"])
    assert summary["shed_stacks"] > 0 and summary["lost"] > 0
    assert pinned_ns >= summary["total_ns"] + summary["lost"] * MS
    assert "Shed the stacks" in " ".join(summary["verdict"]["caveats"])


def sleeps(pid):
    statuses = subprocess.getoutput(f"cat /proc/{pid}/task/*/status")
    return sum(map(int, re.findall(r"\nvoluntary_ctxt_switches:\s*(\d+)", statuses)))


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -KILL $$", 137)])
def test_stdio_and_exit_status_pass_through(bench, script, status):
    result = bench.run("sh", "-c", f"cat; echo oops >&2; {script}", input="hi\n", status=status)
    assert result.stdout == "hi\n"
    assert "oops\n" in result.stderr
    assert events(result.trace, "end")


def test_a_signal_to_the_tracer_reaches_the_command(bench):
    script = "trap 'exit 9' TERM; echo waiting; while :; do sleep 0.05; done"
    tracer = bench.start(PINSNOOP, "run", "-o", "t", "--", "sh", "-c", script).expect("waiting")
    tracer.terminate()
    tracer.finish(9)


def test_under_sudo_the_command_and_the_trace_are_the_users(bench):
    environment = {**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65534"}
    result = bench.run("sh", "-c", f"id -u; {bench.share(LAB)} pin", env=environment)
    assert result.stdout.startswith("65534\n")
    assert (result.trace.stat().st_uid, result.trace.stat().st_mode & 0o777) == (65534, 0o600)
    assert len(pins(result.trace)) == 1


def test_a_trace_gets_a_name_of_its_own(bench):
    for _ in range(2):
        pinsnoop("run", "true", cwd=bench.folder)
    assert len(list(bench.folder.glob("true-*.pinsnoop"))) == 2
