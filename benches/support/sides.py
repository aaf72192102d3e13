"""What the scripts that time peers share. Import it before NumPy, which it holds to one thread."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

warnings.simplefilter("ignore")
rng = np.random.default_rng(1)
folder = tempfile.TemporaryDirectory()
data_file = Path(folder.name) / "data"


def figures(*command, **variables):
    """The numbers that a command prints."""
    text = subprocess.check_output(command, cwd=Path(__file__).parents[2], env=os.environ | variables)
    return [float(word) for word in text.split()]


def from_r(script):
    return figures("Rscript", "-e", script.strip().replace("\n", ";"))


def from_bench(bench, job, columns, size, threads=1):
    """Runs our side on `data_file`. A script's own arguments, if any, replace `cargo bench`."""
    command = sys.argv[1:] or ["cargo", "bench", "-q", "--bench", bench, "--"]
    return figures(*command, job, str(data_file), str(columns), str(size), RAYON_NUM_THREADS=str(threads))


def row(*cells):
    texts = [cell if isinstance(cell, str) else f"{cell:,.3g}" if cell < 999 else f"{cell:,.0f}" for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)


def ratio(work, peer, theirs, ours):
    row(work, peer, 1e3 * theirs, 1e3 * ours, theirs / ours)
