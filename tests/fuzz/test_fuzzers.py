"""A short, seeded run of each fuzzer. `make fuzz` is the long one."""

import re
import subprocess
from pathlib import Path

import pytest

BUILD = Path(__file__).resolve().parents[2] / "build/fuzz"
NAMES = sorted(path.stem[len("fuzz_"):] for path in Path(__file__).parent.glob("fuzz_*.c"))


@pytest.mark.parametrize("name", NAMES)
def test_fuzzer(name, tmp_path):
    options = ["-seed=1", "-runs=20000", "-max_total_time=5", "-timeout=60"]
    command = [BUILD / f"fuzz_{name}", *options, tmp_path, BUILD / f"{name}.seeds"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=300)
    log = result.stderr.decode(errors="replace")
    assert result.returncode == 0, log[-6000:]
    assert re.search(r"DONE\s+cov: [1-9]", log), log[-2000:]
