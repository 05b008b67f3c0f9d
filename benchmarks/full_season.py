"""The store and the memory that a season of the TLC data set's size takes, from photos to report.

Run: python -m benchmarks.full_season [DATES]
The backbone stops after two blocks. That leaves the features as large, and saves hours.
"""

import sys

from benchmarks.common import scratch, show, tlt_run
from benchmarks.gpu import measured, simulated_season

if __name__ == "__main__":
    with scratch() as work:
        folder = simulated_season(work, *map(int, sys.argv[1:]))
        command = tlt_run(folder, work / "data", "features.blocks=2")
        show("Whole runs", [measured(command, folder, work / "data") for _ in ("first", "again")])
