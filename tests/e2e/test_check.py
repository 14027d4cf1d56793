"""check and diff."""

import json
from xml.etree import ElementTree

import pytest

from harness import pinsnoop, report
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
