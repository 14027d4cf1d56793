"""Runs the cmocka program of each test_*.c. One that was not built is a failure."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
NAMES = [source.stem for source in HERE.glob("test_*.c")]
NAMES += [source.stem.replace("_", "_fiber_", 1) for source in ROOT.glob("tests/fiber/test_*.c")]


@pytest.mark.parametrize("name", sorted(NAMES))
def test_unit(name):
    program = ROOT / "build/unit" / name
    assert program.exists(), f"{program} is missing; run make test-programs"
    result = subprocess.run([program], cwd=ROOT, capture_output=True, timeout=300)
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")
