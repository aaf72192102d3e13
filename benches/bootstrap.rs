//! The bootstrap beside a plain loop, and through each way of calling it.

mod support;

use criterion::Criterion;
use emboot::bootstrap::{Bootstrap, Method, Scheme, Statistic, block_lengths};
use ndarray::{Array2, aview1};
use rand::distr::Uniform;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use support::{Case, two_threads};

fn values(len: usize) -> Vec<f64> {
    SmallRng::seed_from_u64(len as u64).random_iter().take(len).collect()
}

fn boot(resamples: usize) -> Bootstrap {
    Bootstrap::new().resamples(resamples).seed(1)
}

/// Adds eight values at a time.
fn mean(values: &[f64]) -> f64 {
    aview1(values).sum() / values.len() as f64
}

/// Waits for each addition in turn, which takes longer than drawing the value did.
fn serial_mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Times the loop that anyone would write, for about 1e7 draws, and scales that to `resamples`.
fn plain_loop(
    criterion: &mut Criterion,
    group: &str,
    values: &[f64],
    resamples: usize,
    statistic: impl Fn(&mut [f64]) -> f64 + Sync,
) {
    let parts = [1, 9, 101, 1_111]
        .into_iter()
        .find(|parts| resamples / parts * values.len() <= 20_000_000)
        .unwrap();
    let parts = (parts..).find(|&parts| resamples.is_multiple_of(parts)).unwrap();
    let (mut rng, mut resample) = (SmallRng::seed_from_u64(1), values.to_vec());
    Case::with("baseline", 1, parts as u32).time(criterion, group, || {
        let replicate = |_| {
            resample.fill_with(|| values[rng.random_range(0..values.len())]);
            statistic(&mut resample)
        };
        (0..resamples / parts).map(replicate).collect::<Vec<_>>()
    });
}

fn against_a_plain_loop(criterion: &mut Criterion) {
    for (len, resamples) in
        [(5, 9_999), (10, 9_999), (100, 9_999), (10_000, 9_999), (1_000_000, 1_000)]
    {
        let values = values(len);
        for (name, statistic) in
            [("closure mean", mean as fn(&[f64]) -> f64), ("closure serial mean", serial_mean)]
        {
            let group = format!("{name}, n = {len}");
            plain_loop(criterion, &group, &values, resamples, |x| statistic(x));
            Case::new("emboot")
                .time(criterion, &group, || boot(resamples).run(&values, statistic).unwrap());
        }
        let group = format!("built-in mean, n = {len}");
        plain_loop(criterion, &group, &values, resamples, |x| mean(x));
        Case::new("emboot").time(criterion, &group, || boot(resamples).mean(&values).unwrap());
    }

    let bits: Vec<f64> = values(1_000_000).iter().map(|&value| f64::from(value < 0.3)).collect();
    let group = "built-in mean of 0 and 1, n = 1000000";
    plain_loop(criterion, group, &bits, 9_999, |x| mean(x));
    Case::new("emboot").time(criterion, group, || boot(9_999).mean(&bits).unwrap());

    let (group, values) = ("built-in median with BCa, n = 10000", values(10_000));
    plain_loop(criterion, group, &values, 9_999, |x| {
        *x.select_nth_unstable_by(5_000, f64::total_cmp).1
    });
    Case::new("emboot").time(criterion, group, || {
        boot(9_999).median(&values).unwrap().interval(Method::Bca, 0.95).unwrap()
    });
}

/// The fastest loop that rand's own types allow: the range is prepared once, and 32 bits wide.
fn against_a_tuned_loop(criterion: &mut Criterion) {
    for (len, resamples) in [(100, 9_999), (10_000, 999), (1_000_000, 1_000)] {
        let (values, group) = (values(len), format!("closure mean beside a tuned loop, n = {len}"));
        let (mut resample, parts) = (values.clone(), if len > 10_000 { 50 } else { 1 });
        Case::with("baseline", 1, parts).time(criterion, &group, || {
            let (mut rng, rows) =
                (SmallRng::seed_from_u64(1), Uniform::new(0, len as u32).unwrap());
            let replicate = |_| {
                for value in &mut resample {
                    *value = values[rng.sample(rows) as usize];
                }
                mean(&resample)
            };
            (0..resamples / parts as usize).map(replicate).collect::<Vec<_>>()
        });
        Case::new("emboot").time(criterion, &group, || boot(resamples).run(&values, mean).unwrap());
    }
}

/// 1,000 resamples of 5,000 rows each, so 5 ms is a nanosecond a row.
fn samples_and_statistics(criterion: &mut Criterion) {
    let (boot, x, y) = (boot(1_000), values(5_000), &values(10_000)[5_000..].to_vec());
    let mut time = |name: &str, work: &(dyn Fn() -> f64 + Sync)| {
        Case::new(name).time(criterion, "calls", work)
    };
    for columns in [2, 10] {
        let matrix = Array2::from_shape_vec((5_000, columns), values(5_000 * columns)).unwrap();
        time(&format!("rows of {columns}"), &|| {
            boot.run(&matrix, |rows| rows.sum()).unwrap().bias()
        });
        time(&format!("means of {columns}"), &|| {
            boot.of_means(&matrix, |means| means[0] / means[1]).unwrap().bias()
        });
    }
    let structs: Vec<(f64, u32, bool)> = x.iter().map(|&value| (value, 1, true)).collect();
    time("structs", &|| boot.run(&structs, |rows| rows[0].0).unwrap().bias());
    time("two samples", &|| boot.two_samples(&x, y, |a, b| mean(a) - mean(b)).unwrap().bias());
    time("paired", &|| boot.paired(&x, y, |a, b| mean(a) - mean(b)).unwrap().bias());
    time("compare means", &|| boot.compare(&x, y, Statistic::Mean, |a, b| a - b).unwrap().bias());
    time("compare medians", &|| {
        boot.compare(&x, y, Statistic::Median, |a, b| a - b).unwrap().bias()
    });
    time("variance", &|| boot.variance(&x).unwrap().bias());
    time("correlation", &|| boot.correlation(&x, y).unwrap().bias());
    time("bayesian", &|| boot.bayesian(&x, |x, w| aview1(x).dot(&aview1(w))).unwrap().bias());

    let schemes = [
        ("independent", Scheme::independent()),
        ("5 strata", Scheme::strata((0..5_000).map(|row| row % 5))),
        ("2500 strata", Scheme::strata((0..5_000).map(|row| row / 2))),
        ("clusters", Scheme::clusters((0..5_000).map(|row| row / 7))),
        ("households", Scheme::clusters(y.iter().map(|value| (2_000.0 * value) as u32))),
        ("moving blocks", Scheme::moving_blocks(20)),
        ("stationary blocks", Scheme::stationary_blocks(20.0)),
    ];
    for (name, scheme) in schemes {
        let boot = boot.clone().scheme(scheme);
        time(&format!("{name}, closure"), &|| boot.run(&x, mean).unwrap().bias());
        time(&format!("{name}, mean"), &|| boot.mean(&x).unwrap().bias());
        time(&format!("{name}, median"), &|| boot.median(&x).unwrap().bias());
    }
}

fn automatic_blocks(criterion: &mut Criterion) {
    for len in [10_000, 100_000, 1_000_000] {
        let seasonal: Vec<f64> =
            values(len).iter().zip(0..).map(|(x, t)| x + f64::from(t % 12)).collect();
        Case::new(&format!("seasonal, n = {len}"))
            .time(criterion, "block lengths", || block_lengths(&seasonal).unwrap());
    }
}

fn intervals(criterion: &mut Criterion) {
    let result = boot(9_999).mean(&values(50)).unwrap();
    for method in
        [Method::Percentile, Method::Normal, Method::Bca, Method::ExpandedBca, Method::Studentized]
    {
        Case::new(&method.to_string())
            .time(criterion, "interval", || result.clone().interval(method, 0.95).unwrap());
    }
}

fn threads(criterion: &mut Criterion) {
    let (tiny, large) = (values(10), values(10_000));
    two_threads(criterion, "closure bootstrap", || boot(9_999).run(&large, mean).unwrap());
    two_threads(criterion, "tiny bootstrap", || {
        boot(200).mean(&tiny).unwrap().confidence_interval(0.95).unwrap()
    });
}

fn main() {
    let mut criterion = support::settings().configure_from_args();
    for group in [
        against_a_plain_loop,
        against_a_tuned_loop,
        samples_and_statistics,
        automatic_blocks,
        intervals,
        threads,
    ] {
        group(&mut criterion);
    }
}
