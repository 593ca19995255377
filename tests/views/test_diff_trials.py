"""How often the whole command is right, in seeded trials. docs/diff.md describes their model."""

import math
import random
import subprocess
from collections import Counter

import pytest
from rig import PCCTL
from rig.diffs import EXCEEDED, PASSED, sides, write_folded

TRIALS = 1000
STACKS = [f"app;main;stage_{rank % 7};function_{rank}" for rank in range(100)]
SHARES = [1 / (5.187 * (rank + 1)) for rank in range(100)]


def record(dice, shares, samples, run_noise, function_noise):
    pace = samples * dice.lognormvariate(0, run_noise)
    means = [share * pace * dice.lognormvariate(0, function_noise) for share in shares]
    counts = [max(1, round(dice.gauss(mean, math.sqrt(mean)))) for mean in means]
    return dict(zip(STACKS, counts, strict=True))


def regress(dice):
    """Add a tenth of the total: to any one function, or to all of them alike."""
    if dice.random() < 0.5:
        return [1.1 * share for share in SHARES]
    chosen = dice.randrange(len(SHARES))
    return [share + 0.1 * (rank == chosen) for rank, share in enumerate(SHARES)]


@pytest.mark.parametrize(
    ("runs", "model"), [(1, (20000, 0, 0)), (5, (10000, 0.015, 0.03))], ids=["one", "five"]
)
def test_the_gate_has_few_false_alarms_and_finds_a_tenth(tmp_path, runs, model):
    def write_side(dice, name, shares):
        paths = [tmp_path / f"{name}-{run}.folded" for run in range(runs)]
        return [write_folded(path, record(dice, shares, *model)) for path in paths]

    def gate(base, new):
        command = [PCCTL, "diff", "--fail-above=5", *sides(base, new)]
        return subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode

    unchanged, slower = Counter(), Counter()
    for seed in range(TRIALS):
        dice = random.Random(seed)
        base = write_side(dice, "base", SHARES)
        unchanged[gate(base, write_side(dice, "new", SHARES))] += 1
        slower[gate(base, write_side(dice, "new", regress(dice)))] += 1
    print(f"statuses with no change: {dict(unchanged)}; with 10% more: {dict(slower)}")
    assert unchanged[PASSED] >= 0.99 * TRIALS
    assert slower[EXCEEDED] >= 0.99 * TRIALS
