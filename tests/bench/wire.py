"""Times `prepare_request` on the histories of wire.mjs, beside parsing and printing them."""

import json
import statistics
import subprocess
import time
from pathlib import Path

from turnguard import prepare_request

ROUNDS = 11


def milliseconds(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def measure(name, body, window=None):
    text = json.dumps(body)

    def prepare():
        prepare_request(body, max_context_tokens=window)

    prepare()
    works = (lambda: json.dumps(json.loads(text)), prepare)
    rounds = [[milliseconds(work) for work in works] for _ in range(ROUNDS)]
    base, ours = map(statistics.median, zip(*rounds, strict=True))
    ratio = statistics.median(mine / theirs for theirs, mine in rounds)
    print(f"{name:50} {base:8.1f} ms {ours:13.1f} ms {ratio:6.1f}")


print(f"\n{'':50} {'json':>11} {'prepare_request':>16} {'times':>6}")
workloads = subprocess.check_output(["node", Path(__file__).with_suffix(".mjs"), "--bodies"])
for line in workloads.splitlines():
    measure(**json.loads(line))
