"""What the end-to-end tests run on: the built programs, a private engine and known workloads."""

import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("PCD_BUILD", ROOT / "build/test"))
PCD = BUILD / "daemon/pcd"
PCCTL = BUILD / "client/pcctl"


def is_sanitized():
    return b"__asan_init" in PCD.read_bytes()


def run(*command, **options):
    """Return the standard output of a command that must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, text=True, timeout=300, check=False, **options
    )
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def wait_for(condition, what, seconds=30):
    """Return the first true value of the condition."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value
