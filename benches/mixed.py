"""Times mixed tables beside StepMix, and counts beside flexmix: same data, one thread.

Needs `pip install stepmix`, and `Rscript` on the path with flexmix (conda-forge's r-flexmix).
"""

import timeit

from support.sides import data_file, from_bench, from_r, np, ratio, rng

from stepmix.stepmix import StepMix


def ours(table, kinds, classes):
    table.tofile(data_file)
    return from_bench("mixed", kinds, len(kinds), classes)


print("| Work | Peer | Peer, ms | emboot, ms | Ratio |\n|---|---|--:|--:|--:|")

for rows, each, classes in [(1_000, 3, 3), (100_000, 4, 4), (20_000, 10, 8)]:
    owner = rng.integers(classes, size=rows)
    binary = rng.random((rows, each)) < rng.uniform(0.2, 0.8, (classes, each))[owner]
    cuts = rng.dirichlet(np.full(4, 2), (classes, each)).cumsum(axis=2)[owner]
    labels = (rng.random((rows, each, 1)) > cuts[:, :, :3]).sum(axis=2)
    normal = rng.normal(size=(classes, each))[owner] + rng.normal(size=(rows, each))
    table = np.hstack([binary, labels, normal])
    table[rng.random(table.shape) < 0.1] = np.nan

    blocks = {model: dict(model=model, n_columns=each) for model in ["binary_nan", "categorical_nan", "continuous_nan"]}
    stepmix = lambda **settings: StepMix(classes, measurement=blocks, random_state=1, progress_bar=0, **settings).fit(table)
    steps = lambda count: min(timeit.repeat(lambda: stepmix(max_iter=count, abs_tol=0, rel_tol=0), number=1, repeat=2))
    step, whole, log_likelihood = ours(table, "b" * each + "c" * each + "n" * each, classes)
    size = f"{rows:,} x {3 * each} mixed, 10% missing, {classes} classes"
    # The difference leaves out StepMix's set-up.
    ratio(f"Iteration, {size}", "StepMix", (steps(7) - steps(2)) / 5, step)
    fits = []
    theirs = timeit.timeit(lambda: fits.append(stepmix()), number=1)
    gain = log_likelihood - fits[0].score(table) * rows
    ratio(f"Default fit (log-likelihood {gain:+.2f}), {size}", "StepMix, one start", theirs, whole)

rows, columns, classes = 20_000, 10, 4
counts = rng.poisson(rng.uniform(2, 8, (classes, columns))[rng.integers(classes, size=rows)]).astype(float)
[step] = ours(counts, "p" * columns, classes)
script = f"""suppressMessages(library(flexmix)); x <- matrix(readBin("{data_file}", "double", 1e8), {rows}, byrow = TRUE)
    steps <- function(n) system.time(flexmix(x ~ 1, k = {classes}, model = FLXMCmvpois(), control = list(iter.max = n, tolerance = 0)))[[3]]
    invisible(steps(1)); cat((steps(12) - steps(2)) / 10)"""
ratio(f"Iteration, {rows:,} x {columns} counts, {classes} classes", "flexmix", *from_r(script), step)
