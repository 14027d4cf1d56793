"""`top`, in a tmux server of its own."""

import os
import re
import shlex
import signal
import subprocess

import pytest

import jvm
from harness import PATIENCE, PINSNOOP, SAMPLES, need_program, needs_root, pinsnoop, wait_until


class Terminal:
    def __init__(self, folder):
        self.folder = folder
        self.command = [need_program("tmux"), "-u", "-f", "/dev/null", "-S", folder / "tmux"]

    def tmux(self, *arguments):
        command = [str(part) for part in (*self.command, *arguments)]
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "NO_COLOR": ""}
        return subprocess.check_output(command, encoding="utf-8", timeout=PATIENCE, env=environment)

    def top(self, pid, environment=""):
        """The shell notes top's pid and status, and the terminal's modes before and after."""
        top = f"echo $$ >pid; exec {shlex.quote(str(PINSNOOP))} top {pid}"
        script = (
            f"trap : INT; echo earlier; stty -g >before; {environment} sh -c {shlex.quote(top)}; "
            "status=$?; stty -g >after; echo status=$status; read _"
        )
        self.tmux("new-session", "-d", "-x", 120, "-y", 30, "-c", self.folder, "sh", "-c", script)

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def expect(self, pattern):
        try:
            return wait_until(lambda: re.search(pattern, self.screen(), re.M), pattern).string
        except AssertionError:
            pytest.fail(f"no {pattern!r} in:\n{self.screen()}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def expect_restored(self):
        screen = self.expect("status=0")
        assert screen.startswith("earlier\n") and "q quit" not in screen
        assert (self.folder / "before").read_text() == (self.folder / "after").read_text()
        assert self.tmux("display-message", "-p", "#{cursor_flag}") == "1\n"


@pytest.fixture
def terminal(bench):
    terminal = Terminal(bench.folder)
    yield terminal
    terminal.tmux("kill-server")


@needs_root
def test_shows_the_worst_site_opens_its_stack_and_survives_resizing(bench, terminal):
    terminal.top(bench.start(SAMPLES / "service", "pinning").expect("ready").pid)
    terminal.expect(r"CARRIER +PINNED +RUN +IDLE")
    terminal.expect(r"^ +\d+ .* MUTEX +call_gateway")
    assert re.search(r"\x1b\[3[13]m", terminal.screen("-e"))

    terminal.press("Enter")
    terminal.expect(r"> call_gateway .*\n.*charge_card .*holds")
    for size in [(2, 2), (20, 5), (200, 60), (7, 30)]:
        for view in ("Escape", "w", "w", "Enter"):
            terminal.resize(*size)
            terminal.press(view, "Down", "Up")
    terminal.resize(70, 14)
    terminal.press("Escape")
    assert "P99" not in terminal.expect(r"\A(.*\n){13}q quit  Enter")
    terminal.press("s")
    terminal.expect("SITE, by pins")
    terminal.press("r", "End")
    terminal.expect(r"lost +(nothing|0 pins)")
    terminal.press("q")
    terminal.expect_restored()


@needs_root
def test_explains_a_hang_and_stays_up_when_the_target_dies(bench, terminal):
    target = bench.start(SAMPLES / "lab", "hang").expect("ready")
    terminal.top(target.pid, "NO_COLOR=1")
    terminal.expect(r'(?s)"checkout-\d".*"checkout-\d"')
    assert not re.search(r"\x1b\[3[1-6]m", terminal.screen("-e"))
    terminal.press("Home", "Enter")
    terminal.expect("Held now")
    terminal.press("w")
    terminal.expect(r"(?s)order-log.*auditor")

    target.kill()
    terminal.expect("EXITED")
    os.kill(int((bench.folder / "pid").read_text()), signal.SIGTERM)
    terminal.expect_restored()


@needs_root
def test_a_name_stays_text_and_wide_characters_are_whole(bench, terminal):
    program = bench.folder / "支付\n\x1b[2J"
    program.symlink_to(SAMPLES / "service")
    terminal.top(bench.start(program, "pinning").expect("ready").pid, "LC_ALL=C")
    terminal.expect(re.escape(r"支付\n\x1b[2J"))
    terminal.press("C-c")
    terminal.expect("status=0")


def test_needs_a_terminal():
    assert "needs a terminal" in pinsnoop("top", os.getpid(), status=2).stderr


@needs_root
def test_leads_with_a_finding(bench, terminal):
    terminal.top(jvm.start_stall(bench, 25, "TakenPermits").pid)
    terminal.expect(r"^BLOCKED: 25 tasks wait for a permit of TakenPermits.DATABASE")
    terminal.expect(r"Probably in the way: 3 tasks in TakenPermits.export")
    terminal.expect(r"Waiting: 25 in TakenPermits.lookUp")
