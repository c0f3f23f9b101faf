import pytest
from jupyter_client.asynchronous import AsyncKernelClient
from nbformat.v4 import new_code_cell, new_notebook

from assignments.kit.execute import BoundedExecute


def execute(monkeypatch, false_starts, source):
    ready, deaths = AsyncKernelClient.wait_for_ready, iter(range(false_starts))

    async def wait(client, **options):
        if next(deaths, None) is not None:
            raise RuntimeError("Kernel died before replying to kernel_info")
        await ready(client, **options)

    monkeypatch.setattr(AsyncKernelClient, "wait_for_ready", wait)
    notebook = new_notebook(cells=[new_code_cell(source)])
    BoundedExecute(seconds=60, megabytes=2000).preprocess(notebook, {})
    return notebook.cells[0].outputs[0].text


def test_a_kernel_that_dies_while_starting_costs_no_marks(monkeypatch):
    assert execute(monkeypatch, 1, "print(6 * 7)") == "42\n"


def test_kernels_that_never_start_are_reported(monkeypatch):
    with pytest.raises(RuntimeError, match="kernel_info"):
        execute(monkeypatch, 100, "print(6 * 7)")


def test_a_submission_gets_one_thread(monkeypatch):
    source = "from boltzbook.kernels.threads import THREADS; print(THREADS)"
    assert execute(monkeypatch, 0, source) == "1\n"
