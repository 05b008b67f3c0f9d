"""The `tlt` command and other programs, as processes of their own."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

QUICK = 'features.backbone = "dinov2-small"\nalignment.matcher = "sift"\n'


def tlt_command(*arguments, data):
    command = [sys.executable, "-m", "tlt_pipeline", *map(str, arguments), "--data", str(data)]
    if "TLT_MODELS_DIR" in os.environ and arguments[0] in ("run", "tables"):
        command += ["--set", f"models_dir={os.environ['TLT_MODELS_DIR']}"]
    return command


def tlt(*arguments, data):
    return subprocess.run(tlt_command(*arguments, data=data), capture_output=True, text=True)


@contextmanager
def running(command, log):
    """It is killed at the end, with all that it has started."""
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(15)
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result
