"""Runs each cmocka program that the build made."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = sorted(path for path in (ROOT / "build/unit").glob("*") if not path.suffix)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_unit(program):
    result = subprocess.run([program], cwd=ROOT, capture_output=True, timeout=300)
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")
