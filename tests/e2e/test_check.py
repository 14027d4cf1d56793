"""check and diff."""

import json
from xml.etree import ElementTree

import pytest

import jvm
from harness import needs_root, pinsnoop, report
from synthetic import new_trace


def check(*args, status):
    return json.loads(pinsnoop("check", *args, "--format", "json", status=status).stdout)


def failures(result):
    return [test["name"] for test in result["tests"] if test["outcome"] == "failed"]


def diff(*args):
    return json.loads(pinsnoop("diff", *args, "--format", "json").stdout)


def test_each_budget_holds_up_to_its_limit(bench):
    trace = new_trace(bench)
    whole = report(trace)
    for name, limit, unit in (
        ("max-pin", whole["max_ns"], "ns"), ("max-total", whole["total_ns"], "ns"),
        ("max-count", 1000, ""),
    ):
        assert check(trace, f"--{name}={limit}{unit}", status=0)["passed"]
        assert failures(check(trace, f"--{name}={limit - 1}{unit}", status=1)) == [name]


def test_the_default_budget_is_20_ms(bench):
    assert pinsnoop("check", new_trace(bench)).stdout.startswith("PASSED")
    text = pinsnoop("check", new_trace(bench, "--mean-us", 30000), status=1).stdout
    assert text.startswith("FAILED") and "> shop.Gateway.backOff0" in text


def test_patterns_allow_by_any_frame_or_by_site(bench):
    trace = new_trace(bench, "--sites", 2)
    gateway, ledger = report(trace)["sites"]
    result = check(trace, "--max-count=0", "--allow", "shop.*.charge0", "--allow", "zz", status=1)
    assert [entry["pins"] for entry in result["allowed"]] == [gateway["count"], 0]
    assert [site["id"] for site in result["sites"]] == [ledger["id"]]
    check(trace, "--max-count=0", "--allow", gateway["id"], "--allow", "Ledger.java", status=0)
    check(trace, "--max-count=0", "--allow", "web.jar", status=0)
    pinsnoop("check", trace, "--allow", " ", status=2)


@pytest.mark.parametrize("content", [
    "Gateway\nLedger",
    "\ufeffGateway\r\n\r\n# known\r\n  Ledger \t# until the driver is fixed\r\n",
    "Gateway\u00a0\rLedger\r",
])
def test_allow_files_as_people_write_them(bench, content):
    file = bench.folder / "allow"
    file.write_bytes(content.encode())
    result = check(new_trace(bench, "--sites", 2), "--max-count=0", "--allow-file", file, status=0)
    assert [entry["pattern"] for entry in result["allowed"]] == ["Gateway", "Ledger"]


def test_allow_files_that_cannot_be_read(bench):
    trace, file = new_trace(bench), bench.folder / "allow"
    assert "No such file" in pinsnoop("check", trace, "--allow-file", file, status=3).stderr
    file.write_text("Gateway", encoding="utf-16")
    assert "save it as UTF-8" in pinsnoop("check", trace, "--allow-file", file, status=2).stderr


@pytest.mark.parametrize("flaw, budget, name", [
    ("--cut-short", "20ms", "cut-short"),
    ("--lost=1", "20ms", "lost"),
    ("--no-runtime", "20ms", "no-runtime"),
    ("--seed=1", "500us", "threshold"),
])
def test_a_trace_that_may_miss_pins_passes_only_when_told_to(bench, flaw, budget, name):
    trace = new_trace(bench, "--pins", 0, flaw)
    assert failures(check(trace, "--max-pin", budget, status=3)) == [name]
    assert check(trace, "--max-pin", budget, f"--allow-{name}", status=0)["passed"]


@pytest.mark.parametrize("hang, kind", [("deadlock", "deadlock"), ("no-carrier", "no_carrier")])
@pytest.mark.parametrize(
    "options", [["--max-pin=1h"], ["--allow=*"], ["--fail-on=HUNG"], ["--reason=CPU"]]
)
def test_a_hang_fails_whatever_is_allowed(bench, hang, kind, options):
    trace, file = new_trace(bench, "--hang", hang), bench.folder / "pins.xml"
    result = check(trace, *options, "--allow-unexamined", "--junit", file, status=1)
    assert failures(result) == ["findings"]
    assert [finding["kind"] for finding in result["findings"]] == [kind]
    failure = ElementTree.parse(file).find("testsuite/testcase[@name='findings']/failure")
    assert failure.get("message").startswith(kind) and "backOff0" in failure.text
    text = pinsnoop("check", trace, *options, status=1).stdout
    assert text.startswith("FAILED: Hung") and kind in text


def test_fail_on_judges_findings_alone_unless_a_budget_is_given(bench):
    trace = new_trace(bench, "--mean-us", 30000, "--load", 90)
    options = ["--allow-unexamined", "--fail-on"]
    assert check(trace, *options, "hung", status=0)["passed"]
    assert failures(check(trace, *options, "hung", "--max-pin=20ms", status=1)) == ["max-pin"]
    for severity in ("Starved", "blocked", "starved,hung"):
        result = check(trace, *options, severity, status=1)
        assert failures(result) == ["findings"] and result["sites"]
        assert [finding["kind"] for finding in result["findings"]] == ["pins"]
    check(trace, *options, "starved", "--allow=shop", status=0)
    assert "choose from blocked" in pinsnoop("check", trace, "--fail-on=pinned", status=2).stderr


def test_fail_on_takes_no_word_for_waits_that_were_not_examined(bench):
    trace = new_trace(bench, "--pins", 0)
    assert "waits were not examined" in pinsnoop("check", trace).stdout
    assert failures(check(trace, "--fail-on=hung", status=3)) == ["unexamined"]


@pytest.mark.parametrize("missing, status", [(None, 0), (0, 0), (2, 3), (-1, 0)])
def test_a_series_must_have_no_gap(bench, missing, status):
    base = new_trace(bench, "--pins", 3000, "--rotate", 4096)
    files = sorted(bench.folder.glob(f"{base.name}.*"))
    if missing is not None:
        del files[missing]
    base.write_bytes(b"".join(file.read_bytes() for file in files))
    for paths in (files, files[::-1], [base]):
        result = check(*paths, status=status)
        assert failures(result) == ["cut-short"] * bool(status)
        assert ("lacks the files" in str(result["caveats"])) == bool(status)


def test_a_second_trace_that_breaks_off_at_once_is_missed(bench):
    trace = new_trace(bench)
    trace.write_bytes(trace.read_bytes() + trace.read_bytes()[:30])
    assert failures(check(trace, status=3)) == ["cut-short"]


@needs_root
def test_a_run_needs_a_task_and_may_compute_while_it_initializes_a_class(bench):
    command = jvm.java(jvm.VERSIONS[-1], "Case")
    idle, busy = bench.run(*command).trace, bench.run(*command, "StaticInitComputes").trace
    check(idle, status=0)
    assert failures(check(idle, "--require-tasks", status=3)) == ["no-tasks"]
    check(busy, "--reason=CPU", status=1)
    check(busy, "--reason=CPU", "--allow-startup", "--require-tasks", status=0)


def test_junit(bench):
    file = bench.folder / "pins.xml"
    options = ["--max-pin=5ms", "--max-count=5000", "--allow-lost", "--junit", file]
    pinsnoop("check", new_trace(bench, "--lost=1"), *options, status=1)
    suite = ElementTree.parse(file).find("testsuite")
    counts = [int(suite.get(key)) for key in ("tests", "failures", "skipped")]
    assert counts == [len(suite), 1, 1]
    failure = suite.find("testcase[@name='max-pin']/failure")
    assert "the budget is 5.0 ms" in failure.get("message") and "backOff0" in failure.text


def test_diff_goes_by_traced_time(bench):
    short, long = new_trace(bench, "--sites", 2), new_trace(bench, "--sites", 2, "--pins", 5000)
    result = diff(short, long)
    assert [result["change"]] + [site["change"] for site in result["sites"]] == ["same"] * 3
    assert (result["before"]["count"], result["after"]["count"]) == (1000, 5000)


def test_diff_names_each_change(bench):
    light, heavy = new_trace(bench, "--sites", 1, "--load", 10), new_trace(bench, "--sites", 2)
    assert [site["change"] for site in diff(light, heavy)["sites"]] == ["new", "worse"]
    assert [site["change"] for site in diff(heavy, light)["sites"]] == ["better", "gone"]
    fixed = new_trace(bench, "--pins", 0, "--sampled")
    text = pinsnoop("diff", heavy, fixed).stdout
    assert text.startswith("BETTER") and "2 gone" in text and "After: Sampled" in text
    pinsnoop("diff", heavy, status=2)
