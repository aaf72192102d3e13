"""Times Gaussian mixtures beside scikit-learn, mclust and Armadillo: same data, one thread.

Needs `pip install scikit-learn`, and `Rscript` on the path with mclust and ClusterR, which wraps
Armadillo.
"""

import timeit

from support.sides import data_file, from_bench, from_r, np, rng, row

from sklearn.mixture import GaussianMixture


def ours(job, table, classes, threads=1):
    table.tofile(data_file)
    return from_bench("gaussian", job, table.shape[1], classes, threads)


def simulate(rows, columns, classes, spread):
    """Classes of about unit variance, whose means have the standard deviation `spread`."""
    table, labels = rng.normal(size=(rows, columns)), rng.integers(classes, size=rows)
    for label in range(classes):
        root = rng.normal(size=(columns, columns))
        factor = np.linalg.cholesky((root @ root.T / columns + np.eye(columns)) / 2)
        table[labels == label] = table[labels == label] @ factor.T + spread * rng.normal(size=columns)
    return table


def peers(table, classes, shape, steps, repeats):
    """The time of an iteration in each peer. A difference of two runs leaves out its set-up."""
    settings = dict(covariance_type=shape, tol=0, init_params="random_from_data", random_state=1)
    run = lambda n: GaussianMixture(classes, max_iter=n, **settings).fit(table)
    least = lambda n: min(timeit.repeat(lambda: run(n), number=repeats, repeat=2)) / repeats
    script = f"""
        suppressMessages({{library(mclust); library(ClusterR)}}); set.seed(1)
        x <- matrix(readBin("{data_file}", "double", {table.size}), ncol = {table.shape[1]}, byrow = TRUE)
        z <- unmap(cut(rank(x[, 1]), {classes}))
        time <- function(run, n) system.time(for (i in 1:{repeats}) run(n))[["elapsed"]] / {repeats}
        each <- function(run) {{ first <- min(time(run, 1), time(run, 1)); (time(run, {steps} + 1) - first) / {steps} }}
        in_mclust <- function(n) me(x, "{"VVV" if shape == "full" else "VVI"}", z, control = emControl(tol = 0, itmax = n))
        in_armadillo <- function(n) GMM(x, {classes}, km_iter = 1, em_iter = n, full_covariance_matrices = {str(shape == "full").upper()})
        cat(each(in_mclust), each(in_armadillo))"""
    return [(least(steps + 1) - least(1)) / steps, *from_r(script)]


row("An iteration, ms", "scikit-learn", "mclust", "Armadillo", "emboot", "Ratio", "Two threads", "10% missing")
print("|---" + "|--:" * 7 + "|")
for rows, columns, classes, shape, steps, repeats in [
    (100_000, 2, 3, "full", 10, 1),
    (100_000, 10, 8, "full", 4, 1),
    (20_000, 50, 5, "full", 4, 1),
    (100_000, 30, 16, "diag", 6, 1),
    (200, 4, 3, "full", 10, 50),
]:
    table = simulate(rows, columns, classes, 2 / columns**0.5)
    [missing] = ours(shape, np.where(rng.random(table.shape) < 0.1, np.nan, table), classes)
    [one], [two] = (ours(shape, table, classes, threads) for threads in (1, 2))
    theirs = peers(table, classes, shape, steps, repeats)
    times = [1e3 * time for time in [*theirs, one, two, missing]]
    row(f"{rows:,} x {columns}, {classes} classes, {shape}", *times[:4], min(theirs) / one, *times[4:])

print()
row("A default fit, ms", "scikit-learn", "emboot", "Ratio", "Log-likelihood gained", "Copies of the data")
print("|---" + "|--:" * 5 + "|")
sizes = [(1_000_000, 10, 8), (50_000, 5, 5), (10_000, 10, 8), (1_000, 5, 4), (200, 4, 3)]
for rows, columns, classes, spread in [(*size, spread) for size in sizes for spread in (3, 1)]:
    table = simulate(rows, columns, classes, spread)
    single = GaussianMixture(classes, random_state=1)
    theirs = min(timeit.repeat(lambda: single.fit(table), number=1, repeat=1 if rows > 50_000 else 5))
    time, height, copies = ours("fit", table, classes)
    gain = f"{height - single.score(table) * rows:,.2f}"
    label = f"{rows:,} x {columns}, {classes} classes, means spread by {spread}"
    row(label, 1e3 * theirs, 1e3 * time, theirs / time, gain, copies if rows > 50_000 else "")
