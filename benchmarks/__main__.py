"""Run the benchmarks: `python -m benchmarks [TOPIC ...] [WORD ...]`.

With topics, only those are run. With other words, only the rows that hold one of them.
"""

import importlib
import importlib.metadata
import sys

from llvmlite import binding

from benchmarks.harness import HEADER, race
from boltzbook.kernels.simd import NATIVE
from boltzbook.kernels.threads import THREADS

TOPICS = ["rbm", "deep", "machines", "perceptron"]
WITHOUT_PEERS = ["limits", "floors"]
PACKAGES = ["numba", "numpy", "torch", "jax", "scikit-learn", "dwave-samplers", "openjij"]

versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)
print(f"{binding.get_host_cpu_name()}, {THREADS} threads, {32 * NATIVE}-bit vectors; {versions}\n")
topics = [word for word in sys.argv[1:] if word in TOPICS + WITHOUT_PEERS]
words = [word for word in sys.argv[1:] if word not in topics]
print(HEADER, flush=True)
for topic in TOPICS:
    if topic in topics or not topics:
        for case in importlib.import_module(f"benchmarks.{topic}").cases():
            if not words or any(word in case.work for word in words):
                print(race(case), flush=True)
for topic in WITHOUT_PEERS:
    if topic in topics or not sys.argv[1:]:
        table = importlib.import_module(f"benchmarks.{topic}")
        print(f"\n{table.HEADER}", *table.rows(), sep="\n")
