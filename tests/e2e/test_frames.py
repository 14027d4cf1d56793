"""Business frames: names, lines and origins from every kind of native build."""

import os
import shutil
import subprocess

import pytest
from harness import (
    AS_NOBODY, PINSNOOP, PROGRAMS, ROOT, SAMPLES, functions, needs_root, pins, through
)

SOURCE = "tests/programs/frames.cpp"
BUILDS = ["gcc", "unoptimised", "frame_pointers", "static", "clang", "debug_frame"]
CHECK_OUT = "shop::Cart<int>::check_out"
MAIN_THREAD = ["--carriers", "main"]

pytestmark = needs_root


def line_of(mark, source=SOURCE):
    lines = (ROOT / source).read_text().splitlines()
    return 1 + next(i for i, line in enumerate(lines) if line.endswith(f"// {mark}"))


def app_frames(pin):
    return [frame for frame in pin["frames"] if frame["origin"] == "app"]


def places(pin):
    return [(frame["function"], frame["file"], frame["line"]) for frame in app_frames(pin)]


def check_out_places():
    return [
        ("shop::call_bank", SOURCE, line_of("call_bank")),
        ("shop::charge", SOURCE, line_of("charge")),
        (CHECK_OUT, SOURCE, line_of("check_out")),
        ("main", SOURCE, line_of("main")),
    ]


def trace(bench, *command, options=MAIN_THREAD):
    program = bench.start(*command).expect("ready")
    tracer = bench.attach(program.pid, *options)
    program.communicate()
    tracer.finish()
    return [pin for pin in pins(tracer.trace) if pin["operation"] == "nanosleep"]


@pytest.mark.parametrize("build", BUILDS)
def test_every_build_gives_the_same_frames(bench, build):
    checkout, signalled, realigned, deep = trace(bench, PROGRAMS / f"frames-{build}")
    assert places(checkout) == check_out_places()
    assert {frame["origin"] for frame in checkout["frames"]} == {"app", "runtime"}
    assert [frame["inlined"] for frame in app_frames(checkout)] == [False, True, False, False]
    assert [place[0] for place in places(signalled)] == [
        "shop::call_bank", "shop::on_signal", "shop::interrupted", "main"
    ]
    assert [place[0] for place in places(realigned)][1:] == ["shop::realigned", "main"]
    assert functions(deep).count("shop::recurse") == 601
    assert {pin["stack"] for pin in (checkout, signalled, realigned, deep)} == {"whole"}


def test_a_library_loaded_late_and_a_stack_past_the_limit(bench):
    *_, deep, plugin = trace(bench, PROGRAMS / "frames-gcc", PROGRAMS / "frames_plugin.so", "deep")
    source = "tests/programs/frames_plugin.c"
    assert places(plugin)[0] == ("plugin_run", source, line_of("plugin_run", source))
    assert (deep["stack"], len(deep["frames"])) == ("truncated", 1024)


@pytest.mark.parametrize("build", ["gcc", "unoptimised", "clang"])
def test_the_frame_with_the_guard_holds_the_lock(bench, build):
    result = bench.run(PROGRAMS / f"frames-{build}", options=["--mutexes"], input="")
    (pin,) = [pin for pin in pins(result.trace) if pin["operation"] == "nanosleep"]
    holders = {frame["function"]: frame["locks"] for frame in pin["frames"] if frame["locks"]}
    assert holders == {CHECK_OUT: ["shop::cart_lock"]}


@pytest.fixture
def stripped(bench):
    program = bench.folder / "shop"
    subprocess.run(["strip", "-o", program, PROGRAMS / "frames-gcc"], check=True)
    return program


def save_debug_file(program, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, path], check=True)


def test_a_stripped_program_gives_offsets_that_addr2line_reads(bench, stripped):
    first = app_frames(trace(bench, stripped)[0])[0]
    assert (first["function"], first["line"], first["module"]) == (None, None, "shop")
    command = ["addr2line", "-e", PROGRAMS / "frames-gcc", hex(first["offset"] - 1)]
    assert f"frames.cpp:{line_of('call_bank')}" in subprocess.check_output(command, text=True)


def test_a_linked_debug_file_is_used_unless_it_is_stale(bench, stripped):
    debug = bench.folder / ".debug/shop.debug"
    save_debug_file(PROGRAMS / "frames-gcc", debug)
    subprocess.run(["objcopy", f"--add-gnu-debuglink={debug}", stripped], check=True)
    assert places(trace(bench, stripped)[0]) == check_out_places()
    save_debug_file(PROGRAMS / "frames-frame_pointers", debug)
    assert set(places(trace(bench, stripped)[0])) == {(None, None, None)}


def test_a_debug_file_is_found_by_build_id_in_the_root_of_the_target(bench, stripped):
    notes = subprocess.check_output(["readelf", "-n", stripped], text=True)
    build_id = notes.split("Build ID: ")[1].split()[0]
    folder = bench.folder / "debug"
    save_debug_file(PROGRAMS / "frames-gcc",
                    folder / f".build-id/{build_id[:2]}/{build_id[2:]}.debug")
    script = f"mkdir -p /usr/lib/debug && mount --bind {folder} /usr/lib/debug && exec {stripped}"
    assert places(trace(bench, "unshare", "--mount", "sh", "-c", script)[0]) == check_out_places()


@pytest.mark.parametrize("build", ["gcc", "unoptimised", "frame_pointers"])
def test_without_the_probes_two_registers_are_enough(bench, build):
    program = shutil.copy(PROGRAMS / f"frames-{build}", bench.folder)
    tracer = shutil.copy(PINSNOOP, bench.folder)
    output = bench.new_trace()
    command = [*AS_NOBODY, tracer, "run", "-o", output, *MAIN_THREAD, "--", program]
    environment = {**os.environ, "FIRST_PAUSE_MS": "400"}
    subprocess.run(command, input=b"", capture_output=True, check=True, env=environment)
    (pin, *_) = through(pins(output), CHECK_OUT)
    assert pin["sampled"]
    assert places(pin) == check_out_places()


def test_our_own_libraries_are_not_the_application_even_without_debug_info(bench):
    program = bench.folder / "lab"
    subprocess.run(["strip", "--strip-debug", "-o", program, SAMPLES / "lab"], check=True)
    (pin,) = pins(bench.run(program, "pin").trace)
    assert [frame["function"] for frame in app_frames(pin)] == ["handle_payment"]
