"""`python -m turnguard replay FILE...`"""

import signal
import sys

from ._native import run_command

if __name__ == "__main__":
    # Python's own handler would not run until core returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(run_command(sys.argv[1:]))
