"""Times emboot beside SciPy, StepMix, and R's boot, poLCA and SQUAREM: same data, one thread.

Needs `pip install scipy stepmix`, and `Rscript` on the path with those three packages
(conda-forge has them as r-boot, r-polca and r-squarem). Each figure is the best of repeated runs.
"""

import time

from support.sides import data_file, from_bench, from_r, np, ratio, rng, row

from scipy import stats
from stepmix.stepmix import StepMix


def best(work):
    times = []
    while sum(times) < 2 or len(times) < 2:
        begun = time.perf_counter()
        work()
        times.append(time.perf_counter() - begun)
    return min(times)


def in_r(setup, work):
    """Times `work` with the current data in `x`, in batches long enough for R's clock."""
    script = f"""
        x <- readBin("{data_file}", "double", 1e8); set.seed(1); {setup}
        each <- function(n) system.time(for (i in 1:n) {{ {work} }})[["elapsed"]] / n
        n <- ceiling(0.2 / max(each(1), 1e-3))
        cat(min(each(n), each(n)))"""
    return from_r(script)[0]


def ours(job, columns, size):
    return from_bench("beside_peers", job, columns, size)[0]


print("| Work | Peer | Peer, ms | emboot, ms | Ratio |\n|---|---|--:|--:|--:|")

for n, resamples in [(100, 1_000), (10_000, 10_000)]:
    values = rng.lognormal(size=n)
    values.tofile(data_file)
    size = f"with BCa, n = {n:,}, B = {resamples:,}"
    # Batches that fit in cache are SciPy's fastest setting.
    in_scipy = lambda statistic: best(
        lambda: stats.bootstrap((values,), statistic, n_resamples=resamples, batch=max(1_000_000 // n, 1))
    )
    scipy_mean, mean = in_scipy(np.mean), ours("mean", 1, resamples)
    ratio(f"Mean {size}", "SciPy", scipy_mean, mean)
    ratio(f"Closure mean {size}", "SciPy", scipy_mean, ours("closure", 1, resamples))
    ratio(f"Median {size}", "SciPy", in_scipy(np.median), ours("median", 1, resamples))
    # Influence values spare boot.ci its slow regression.
    work = f'boot.ci(boot(x, function(x, i) mean(x[i]), {resamples}), type = "bca", L = x - mean(x))'
    ratio(f"Mean {size}", "boot", in_r("library(boot)", work), mean)

for rows, items, classes in [(5_000, 30, 4), (100_000, 50, 8), (60_000, 784, 10)]:
    probabilities = rng.uniform(0.4, 0.6, (classes, items))
    table = (rng.random((rows, items)) < probabilities[rng.integers(classes, size=rows)]).astype(float)
    table.tofile(data_file)
    settings = dict(measurement="binary", abs_tol=0, rel_tol=0, random_state=1, progress_bar=0)
    stepmix = lambda iterations: best(lambda: StepMix(classes, max_iter=iterations, **settings).fit(table))
    # The difference leaves out StepMix's set-up. Ours stays in.
    each = (stepmix(12) - stepmix(2)) / 10
    ratio(f"Iteration, {rows:,} x {items}, {classes} classes", "StepMix", each, ours("steps", items, classes) / 10)

for rows, items, classes in [(2_000, 8, 3), (30_000, 12, 4)]:
    truth = rng.integers(classes, size=rows)
    answers = (rng.random((rows, items)) < rng.choice([0.2, 0.8], (classes, items))[truth]).astype(float)
    last = truth[:, None] + rng.normal(size=(rows, 1))
    np.hstack([answers, last]).tofile(data_file)
    # StepMix has one start and no standard errors. Ours are the whole search, and all errors and tests.
    settings = dict(measurement="binary", n_steps=3, assignment="modal", random_state=1, progress_bar=0)
    newton = dict(structural_params=dict(method="newton-raphson", lr=1))
    for job, own in [("outcome", dict(structural="gaussian_unit", correction="BCH")),
                     ("predictor", dict(structural="covariate", correction="ML", **newton))]:
        theirs = best(lambda: StepMix(classes, **settings, **own).fit(answers, last))
        ratio(f"Three steps, {job}, {rows:,} x {items}, {classes} classes", "StepMix", theirs, ours(job, items + 1, classes))

for name, items, classes in [("election", 12, 3), ("carcinoma", 7, 4)]:
    load = f"suppressMessages(library(poLCA)); data({name}); d <- {name}[, 1:{items}]"
    from_r(f'{load}; writeBin(as.double(t(data.matrix(d))), "{data_file}")')
    formula = 'f <- as.formula(paste("cbind(", paste(names(d), collapse = ","), ") ~ 1"))'
    work = f"poLCA(f, d, nclass = {classes}, nrep = 50, na.rm = FALSE, verbose = FALSE)"
    label = f"`{name}`, {classes} classes, 50 starts, standard errors"
    ratio(label, "poLCA", in_r(f"{load}; {formula}", work), ours("fit", items, classes))
    row(f"`{name}`, {classes} classes, the default search", "", "", 1e3 * ours("search", items, classes), "")

np.array([3, 24, 104, 286, 670, 1033, 1343, 1112, 829, 478, 181, 45, 7], float).tofile(data_file)
saxony = """library(SQUAREM)
    joint <- function(p) cbind(p[1] * dbinom(0:12, 12, p[2]), (1 - p[1]) * dbinom(0:12, 12, p[3]))
    loss <- function(p) -sum(x * log(rowSums(joint(p))))
    step <- function(p) { j <- joint(p); r <- x * j / rowSums(j); c(sum(r[, 1]) / sum(x), colSums(r * 0:12) / colSums(r) / 12) }"""
work = "suppressWarnings(squarem(c(0.5, 0.4, 0.6), step, loss, control = list(tol = 1e-9)))"
ratio("Saxony, 2 binomials, one start", "SQUAREM", in_r(saxony, work), ours("saxony", 1, 2))
