"""Forks while another thread is inside turnguard, and has each child do the same work.

`python forking.py first|busy FOLDER` exits with 0 if every child finished. The thread is making the
process's first use of the library, or is busy with caches and objects that the children inherit.
"""

import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress

import turnguard

FORKS = 40
"""Made while the thread is at work, each at a later point than the one before."""
MOST_TRIALS = 400
CHILD_SECONDS = 10
FAILED = 255
OVERFLOW = "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens."

cap_guard = None


def use_everything(seed):
    log = "".join(f"2031-01-31T10:00:00Z job {seed} 語 ERROR row {n} failed\n" for n in range(40))
    options = {"max_chars": 1_000, "max_saved_bytes": 100_000, "output_dir": sys.argv[2]}
    turnguard.finalize_tool_result(tool_name="t", tool_call_id="c", result=log, **options)
    turnguard.classify_provider_error({"status": 400, "message": OVERFLOW})
    turnguard.estimate_tokens(log)
    for output in (log, {"log": log}):
        turnguard.TurnGuard(**options).run_step([{"name": "t"}], lambda _, it=output: it)

    call = {"id": "c", "type": "function", "function": {"name": "t", "arguments": "{}"}}
    step = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": log},
    ]
    body = {"model": "m", "messages": [{"role": "user", "content": "go"}, *step * 3]}
    turnguard.prepare_request(body, max_context_tokens=1_000, **options)

    with suppress(turnguard.TurnGuardError):
        turnguard.TurnGuard(thresholds={"remind": [2, 3, 4]}, max_chars=object())
    with suppress(turnguard.ContextOverflowError):
        guard = cap_guard or turnguard.CapGuard(provider="openai", max_context_tokens=999)
        guard.send({"used_context_tokens": 999}, id)


def fork(work):
    """Runs `work` in a child, which exits with what that returns."""
    if os.fork() == 0:
        try:
            os._exit(work() or 0)
        except BaseException:
            traceback.print_exc()
            os._exit(FAILED)


def trial(seeds):
    """Forks as the thread goes through `seeds`. Returns how often, or `FAILED`."""
    turn, give_turn = os.pipe()

    def work():
        for seed in seeds:
            use_everything(seed)

    def child():
        # Children wait, so that the thread keeps the processor and their time limit is their own.
        os.close(give_turn)
        if os.read(turn, 1):
            signal.alarm(CHILD_SECONDS)
            use_everything(-os.getpid())

    thread = threading.Thread(target=work)
    thread.start()
    forks, progress = 0, 0.0
    while thread.is_alive() and forks < FORKS:
        # The process's clock less this thread's is the other thread's.
        if (now := time.process_time() - time.thread_time()) > progress + 0.0002:
            fork(child)
            forks, progress = forks + 1, now
        time.sleep(0)
    seeds.clear()
    thread.join()

    for _ in range(forks):
        os.write(give_turn, b".")
        if status := os.wait()[1]:
            print("A child hung." if status == signal.SIGALRM else "A child failed.", flush=True)
            return FAILED
    return forks


def main(mode):
    global cap_guard
    if mode == "busy":
        cap_guard = turnguard.CapGuard(provider="openai", max_context_tokens=999)
        use_everything(0)
    # With so long an interval, a fork happens only where the other thread lets go of the GIL.
    sys.setswitchinterval(60)
    forks = 0
    for _ in range(MOST_TRIALS):
        # Each trial has a process of its own, since there is only one first use in each.
        fork(lambda: trial([1] if mode == "first" else list(range(1, 1_000))))
        made = os.waitstatus_to_exitcode(os.wait()[1])
        if not 0 <= made <= FORKS:
            sys.exit(1)
        if (forks := forks + made) >= FORKS:
            return
    sys.exit(f"Only {forks} forks were made while the thread was at work.")


if __name__ == "__main__":
    main(sys.argv[1])
