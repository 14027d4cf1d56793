"""Traces for the tests of what reads them: synthetic ones, and a recorded one of each format."""

import subprocess

from harness import BUILD, PATIENCE, ROOT

SYNTHESIZE = BUILD / "bench/synthesize"
GOLDEN = ROOT / "tests/traces/format-1.pinsnoop"


def synthesize(bench, *options):
    trace = bench.new_trace()
    subprocess.run([SYNTHESIZE, trace, *map(str, options)], check=True, timeout=PATIENCE)
    return trace
