"""Traces of an imagined service, for the tests of what reads traces."""

import subprocess

from harness import BUILD, PATIENCE


def synthesize(path, *options):
    command = [BUILD / "bench/synthesize", path, *options]
    subprocess.run([str(part) for part in command], check=True, timeout=PATIENCE)
    return path


def new_trace(bench, *options):
    return synthesize(bench.new_trace(), *options)
