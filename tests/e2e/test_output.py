"""Nothing that is slow, on either side of the recorder, holds up the recording."""

import fcntl
import os
import re
import select
import subprocess
import zlib

import pytest
from harness import (
    FIBERS, LAB, PATIENCE, PINSNOOP, events, functions, json_lines, need_program, needs_root, pins,
    pinsnoop, report, through, wait_until,
)
from test_metrics import scrape

pytestmark = needs_root


@pytest.fixture
def storm(bench):
    return bench.start(LAB, "storm", "-r", "2000", "-d", "600").expect("ready")


@pytest.fixture
def pipe():
    """The test reads it late, or never."""
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as reader, open(write_end, "wb") as writer:
        yield reader, writer


def attach(bench, target, *options, **streams):
    trace = bench.new_trace()
    command = [PINSNOOP, "attach", target.pid, "--format", "json", "-o", trace, *options]
    tracer = bench.start(*command, **streams)
    tracer.trace = trace
    return tracer


def wait_until_full(writer):
    wait_until(lambda: not select.select([], [writer], [], 0)[1], "the pipe to fill")


def recorded_pins(tracer):
    return report(tracer.trace)["count"]


def shed_pins(tracer):
    """A sleep from before the attach can end just as its stack is about to be read."""
    found = events(tracer.trace, "pin")
    return [pin for pin in found if pin["stack"] == "shed" and not pin["began_earlier"]]


def test_the_duration_holds_and_the_reader_learns_what_it_missed(bench, storm, pipe):
    reader, writer = pipe
    tracer = attach(bench, storm, "-d", "2s", stdout=writer)
    tracer.finish()
    writer.close()

    lines, summary = json_lines(reader.read().decode()), report(tracer.trace)
    shown = sum(line["type"] == "pin" for line in lines)
    missed = sum(line["pins"] for line in lines if line["type"] == "loss")
    assert (summary["cut_short"], summary["lost"], shed_pins(tracer)) == (False, 0, [])
    assert shown and missed and shown + missed == summary["count"]
    assert lines[-1]["type"] == "end"
    assert "live view fell behind" in tracer.output and "The trace is in" in tracer.output


@pytest.mark.parametrize("stuck", ["stdout", "stdout and stderr"])
def test_the_trace_is_flushed_meanwhile_and_a_signal_ends_it(bench, storm, pipe, stuck):
    _, writer = pipe
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1 << 20)  # so that pinsnoop cannot make room
    tracer = attach(bench, storm, **{stream: writer for stream in stuck.split(" and ")})
    wait_until_full(writer)
    wait_until(lambda: pinsnoop("report", tracer.trace, status=None).returncode == 0, "a flush")
    before = recorded_pins(tracer)
    wait_until(lambda: recorded_pins(tracer) > before + 2000, "more pins in the file")
    tracer.terminate()
    tracer.finish()

    assert events(tracer.trace, "end") and not shed_pins(tracer)
    assert ("nothing reads the output" in tracer.output) == (stuck == "stdout")


def test_a_reader_that_leaves_ends_the_trace_with_a_reason(bench, storm, pipe):
    reader, writer = pipe
    tracer = attach(bench, storm, stdout=writer)
    reader.readline()
    reader.close()
    tracer.finish()
    assert "Whatever read the output has ended" in tracer.output
    assert events(tracer.trace, "end")


@pytest.mark.parametrize(
    "redirection, status, cause", [(">&-", 0, "stdout is closed"), (">/dev/full", 3, "No space")]
)
def test_without_a_usable_stdout_the_trace_goes_on(bench, storm, redirection, status, cause):
    trace, shell = bench.new_trace(), ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    result = pinsnoop("attach", storm.pid, "-d", "1s", "-o", trace, prefix=shell, status=status)
    (end,) = events(trace, "end")
    assert cause in result.stderr
    assert end["time_ns"] >= 10**9 and through(pins(trace), "write_journal")


def test_a_closed_descriptor_stays_closed_for_the_command(bench):
    shell = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    script = f"test ! -e /proc/$$/fd/1 && exec {FIBERS} brief"
    assert events(bench.run("sh", "-c", script, prefix=shell).trace, "end")


def with_huge_debug_info(bench, program):
    """Adds a gigabyte that libdw inflates when it opens the file, which takes it seconds."""
    packer, size = zlib.compressobj(1), 1 << 30
    block = bytes(range(256)) * 4096
    packed = b"".join(packer.compress(block) for _ in range(size // len(block))) + packer.flush()
    section, copy = bench.folder / "section", bench.folder / "huge"
    section.write_bytes(b"ZLIB" + size.to_bytes(8, "big") + packed)
    command = [need_program("objcopy"), "--add-section", f".zdebug_macro={section}", program, copy]
    subprocess.run(command, check=True, timeout=PATIENCE)
    return copy


def test_no_stack_is_shed_while_debug_info_is_loaded(bench):
    shape = ["-c", "8", "-r", "4000", "-s", "400", "-d", "2"]
    result = bench.run(with_huge_debug_info(bench, LAB), "storm", *shape, options=["-q"])
    summary, made = report(result.trace), int(re.search(r"pins=(\d+)", result.stdout)[1])
    (site,) = [site for site in summary["sites"] if "write_journal (samples" in site["title"]]
    short = sum(carrier["short_count"] for carrier in summary["carriers"])
    assert (summary["lost"], summary["shed_stacks"]) == (0, 0)
    assert 0.95 * made <= site["count"] + short and site["count"] <= made


@pytest.mark.parametrize("rotation", [[], ["--rotate-size", "8k"]])
def test_new_stacks_are_recorded_without_end(bench, rotation):
    program = bench.start(FIBERS, "paths", bufsize=0).expect("ready")
    tracer = bench.attach(program.pid, "--threshold", "100us", "--listen", "0", *rotation)
    url = re.search(r"http://127\.0\.0\.1:\d+/metrics", tracer.output)[0]

    def counted():
        return scrape(url)['pinsnoop_pins_total{reason="MUTEX"}']

    while (before := counted()) * 900 * 8 < 28 << 20:
        program.stdin.write(b"\n")
        wait_until(lambda: counted() >= before + 200, "most of a batch of 250")
    program.communicate()
    tracer.finish()

    files = sorted(bench.folder.glob(f"{tracer.trace.name}*"))
    summary = report(*files)
    lines = json_lines(pinsnoop("replay", *files, "-f", "json", "--frame", "pin_once").stdout)
    (last,) = [line for line in lines if line["type"] == "pin"]
    assert (len(files) > 1) == bool(rotation)
    assert summary["shed_stacks"] == 0 and summary["count"] * 900 * 8 > 24 << 20
    assert "sleep_under_lock" in functions(last)
    assert f"{summary['count']:,} pins at" in tracer.output
