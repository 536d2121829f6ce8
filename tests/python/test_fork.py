"""A forked child has only the thread that forked, so it must never wait for another."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("mode", ["first", "busy"], ids=["in its first use", "busy"])
def test_a_child_that_is_forked_while_another_thread_works_does_not_hang(mode, tmp_path):
    command = [sys.executable, "-W", "ignore", Path(__file__).with_name("forking.py")]
    ran = subprocess.run([*command, mode, tmp_path], capture_output=True, text=True, timeout=300)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")
