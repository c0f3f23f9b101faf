"""Execute a notebook within limits of time, memory and output.

nbgrader interrupts a slow cell, and compiled code ignores interrupts. Here the kernel is killed
instead. A new one replays the earlier cells and goes on, so only the guilty cell loses its marks.
"""

import contextlib
import copy
import logging
import os
import subprocess
import threading
import time
from typing import Any

import psutil
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_output
from nbgrader.preprocessors import Execute, NbGraderPreprocessor
from traitlets import Float

STOPPED = "Stopped"  # the name of the error left in a cell that was killed or never reached
NOTEBOOK_FACTOR = 4  # a whole notebook may take this many times the limit for a cell
MAX_OUTPUT = 2_000_000  # characters kept for each cell
ONE_THREAD = dict.fromkeys(["NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1")


def errors(cell: NotebookNode) -> list[NotebookNode]:
    return [output for output in cell.get("outputs", []) if output.output_type == "error"]


class _Client(Execute):
    """nbgrader's executor, keeping a bounded amount of output."""

    room = MAX_OUTPUT

    def output(self, outs: list, msg: dict, display_id: str | None, cell_index: int) -> Any:
        if msg["content"].get("name") == "stderr":
            msg["content"]["name"] = "stdout"  # or nbgrader takes a mere warning for a failed test
        self.room -= len(str(msg["content"])) + 1000
        if self.room < 0 and msg["msg_type"] != "error":
            return None
        return super().output(outs, msg, display_id, cell_index)


class _Watchdog(threading.Thread):
    """Kills a kernel and its children when it passes `deadline` or uses too much memory."""

    def __init__(self, pid: int, megabytes: float) -> None:
        super().__init__(daemon=True)
        self.kernel, self.megabytes = psutil.Process(pid), megabytes
        self.deadline, self.cause = float("inf"), "crashed or ended the kernel"
        self.done = threading.Event()

    def run(self) -> None:
        while not self.done.wait(0.1):
            with contextlib.suppress(psutil.Error):  # any process may end while we look at it
                family = [self.kernel, *self.kernel.children(recursive=True)]
                if sum(process.memory_info().rss for process in family) > self.megabytes * 1e6:
                    self.cause = f"used more than {self.megabytes:g} MB of memory"
                elif time.monotonic() > self.deadline:
                    self.cause = "ran out of time (an endless loop?)"
                else:
                    continue
                for process in family:
                    process.kill()


class BoundedExecute(NbGraderPreprocessor):
    """Takes the place of nbgrader's `Execute`."""

    seconds = Float(help="Time limit for each cell.").tag(config=True)
    megabytes = Float(help="Memory limit for the kernel and its children.").tag(config=True)

    def preprocess(self, nb: NotebookNode, resources: dict) -> tuple[NotebookNode, dict]:
        end = time.monotonic() + NOTEBOOK_FACTOR * self.seconds
        waiting = [i for i, cell in enumerate(nb.cells) if cell.cell_type == "code"]
        finished: list[int] = []
        false_starts = 0
        while waiting and time.monotonic() < end:
            try:
                self._run_kernel(nb, resources, finished, waiting, end)
            except RuntimeError as error:
                # Kernels that start together can pick the same port, and then one of them dies.
                false_starts += 1
                if "before replying to kernel_info" not in str(error) or false_starts > 2:
                    raise
        for index in waiting:
            _stop(nb.cells[index], "was not run: the notebook had used up its time")
        return nb, resources

    def _run_kernel(
        self, nb: NotebookNode, resources: dict, finished: list[int], waiting: list[int], end: float
    ) -> None:
        """Replay `finished`, then move cells there from `waiting` until the kernel dies."""
        client = _Client(
            timeout=None,
            record_timing=False,
            shutdown_kernel="immediate",
            raise_on_iopub_timeout=False,
            log=logging.Logger("kernel", logging.CRITICAL),
        )
        client.nb, client.resources = copy.deepcopy(nb), resources
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with client.setup_kernel(env=os.environ | ONE_THREAD, **quiet):
            watchdog = _Watchdog(client.km.provisioner.pid, self.megabytes)
            watchdog.start()
            try:
                for index in finished + waiting:
                    cell, client.room = client.nb.cells[index], MAX_OUTPUT
                    watchdog.deadline = min(time.monotonic() + self.seconds, end)
                    client.execute_cell(cell, index)
                    if index in waiting:
                        nb.cells[index] = cell
                        finished.append(waiting.pop(0))
            except DeadKernelError:
                if index in waiting:
                    _stop(nb.cells[waiting.pop(0)], watchdog.cause)
                else:
                    finished.remove(index)
            finally:
                watchdog.done.set()


def _stop(cell: NotebookNode, cause: str) -> None:
    traceback = [f"{STOPPED}: this cell {cause}"]
    cell.outputs = [new_output("error", ename=STOPPED, evalue=cause, traceback=traceback)]
