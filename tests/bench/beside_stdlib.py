"""Times `run_step` beside the least that a hand-written guard does, and prints medians."""

import hashlib
import json
import statistics
import subprocess
import sys
import time

from turnguard import TurnGuard

CODE = '  const total = rows.reduce((sum, row) => sum + row["cost"], 0);\n' * 2_000
OUTPUT = CODE[:1_000]
WORKLOADS = {
    "one short argument": [{"path": f"src/module_{n}.py"} for n in range(5_000)],
    "a 100 KB write": [{"path": f"module_{n}.py", "content": CODE[:100_000]} for n in range(100)],
}


def by_hand(all_args):
    for args in all_args:
        json.dumps(args, sort_keys=True)
        hashlib.sha256(OUTPUT.encode()).hexdigest()


def guarded(all_args):
    guard = TurnGuard()
    for args in all_args:
        guard.run_step([{"id": "call_1", "name": "Tool", "args": args}], lambda _: OUTPUT)


def microseconds(work, all_args):
    start = time.perf_counter()
    work(all_args)
    return (time.perf_counter() - start) / len(all_args) * 1e6


def import_milliseconds():
    script = (
        "import time; t = time.perf_counter(); import turnguard; print(time.perf_counter() - t)"
    )
    return float(subprocess.check_output([sys.executable, "-c", script])) * 1e3


print(f"\n{'Python ' + sys.version.split()[0]:50} {'by hand':>11} {'turnguard':>11} {'speed':>11}")
for name, all_args in WORKLOADS.items():
    rounds = [[microseconds(work, all_args) for work in (by_hand, guarded)] for _ in range(21)]
    base, ours = map(statistics.median, zip(*rounds, strict=True))
    ratio = statistics.median(theirs / mine for theirs, mine in rounds)
    print(f"{name:50} {base:8.2f} µs {ours:8.2f} µs {ratio:10.2f}x")
print(f"{'import time':62} {statistics.median(import_milliseconds() for _ in range(11)):8.1f} ms")
