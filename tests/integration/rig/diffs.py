"""Runs `pcctl diff`, and writes folded files for it."""

import json

PASSED, EXCEEDED, INCONCLUSIVE = 0, 3, 5


class Diff:
    """What `pcctl diff --json` found."""

    def __init__(self, client, *words):
        done = client.run("diff", "--json", *words)
        assert done.returncode in (PASSED, EXCEEDED, INCONCLUSIVE), done.stderr
        self.status, self.complaint = done.returncode, done.stderr
        self.json = json.loads(done.stdout)
        self.functions = {row["name"]: row for row in self.json["functions"]}
        self.culprits = [row["name"] for row in self.json["functions"] if row["exceeded"]]
        self.warnings = {warning["code"]: warning for warning in self.json["warnings"]}

    def __repr__(self):
        return json.dumps({**self.json, "functions": self.json["functions"][:5]}, indent=1)


def sides(base, new):
    """Return the flags that name these runs."""
    return [*(f"--base={path}" for path in base), *(f"--new={path}" for path in new)]


def write_folded(path, stacks):
    path.unlink(missing_ok=True)  # ext4 flushes a file that is overwritten
    path.write_text("".join(f"{stack} {weight}\n" for stack, weight in stacks.items()))
    return path
