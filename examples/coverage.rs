//! How often each nominal 95% interval holds the truth, as a Markdown table.
//!
//! The first argument is the number of samples behind each figure; the default is 1,000. A second
//! keeps only the studies whose names hold it.

use emboot::bootstrap::{Bootstrap, Distribution, Method, Scheme, Statistic};
use emboot::ndarray::aview1;
use emboot::rand::{RngExt, SeedableRng};
use emboot::{Generator, Result};
use rand_distr::{Exp1, StandardNormal};

const METHODS: [Method; 9] = [
    Method::Normal,
    Method::Basic,
    Method::Percentile,
    Method::BiasCorrected,
    Method::Bca,
    Method::ExpandedPercentile,
    Method::ExpandedBca,
    Method::Studentized,
    Method::Envelope,
];

/// Makes a sample of some size, and bootstraps it.
type Study = fn(Bootstrap, usize, &mut Generator) -> Result<Distribution>;

fn normal(size: usize, rng: &mut Generator) -> Vec<f64> {
    rng.sample_iter(StandardNormal).take(size).collect()
}

fn lognormal(size: usize, rng: &mut Generator) -> Vec<f64> {
    normal(size, rng).into_iter().map(f64::exp).collect()
}

fn mostly_zeros(size: usize, rng: &mut Generator) -> Vec<f64> {
    lognormal(size, rng).into_iter().map(|x| if rng.random_bool(0.91) { 0.0 } else { x }).collect()
}

/// Standard normal values. Half of their variance lies between clusters.
fn clustered(labels: &[usize], rng: &mut Generator) -> Vec<f64> {
    let (effects, noise) = (normal(labels.len(), rng), normal(labels.len(), rng));
    labels.iter().zip(noise).map(|(&label, z)| (effects[label] + z) / 2f64.sqrt()).collect()
}

/// A stationary series in which neighbours correlate by `slope`.
fn series(slope: f64, size: usize, rng: &mut Generator) -> Vec<f64> {
    let mut values = normal(size, rng);
    for row in 1..size {
        values[row] = slope * values[row - 1] + (1.0 - slope * slope).sqrt() * values[row];
    }
    values
}

fn mean(x: &[f64]) -> f64 {
    aview1(x).sum() / x.len() as f64
}

fn autocorrelation(x: &[f64]) -> f64 {
    let x = &aview1(x) - mean(x);
    x.iter().zip(x.iter().skip(1)).map(|(a, b)| a * b).sum::<f64>() / x.dot(&x)
}

/// Prints one row. A method that is refused is left blank.
fn measure(name: &str, truth: f64, size: usize, samples: u64, study: Study) -> Result<()> {
    let (mut hits, mut ratios) = ([0; METHODS.len()], Vec::new());
    for seed in 0..samples {
        let boot = Bootstrap::new().resamples(1_999).seed(seed).skip_failures();
        let result = study(boot, size, &mut Generator::seed_from_u64(seed))?;
        let intervals = METHODS.map(|method| result.interval(method, 0.95).ok());
        for (hits, interval) in hits.iter_mut().zip(intervals) {
            *hits += u32::from(interval.is_some_and(|interval| interval.contains(truth)));
        }
        if let [.., Some(bca), _, Some(envelope)] = intervals {
            ratios.push((envelope.upper - envelope.lower) / (bca.upper - bca.lower));
        }
    }
    let percent = |hits| format!("{:.1} ", 100.0 * f64::from(hits) / samples as f64);
    let cells = hits.map(|hits| if hits == 0 { String::new() } else { percent(hits) });
    ratios.retain(|ratio| ratio.is_finite());
    ratios.sort_by(f64::total_cmp);
    let length = ratios.get(ratios.len() / 2).map(|ratio| format!("{ratio:.2} "));
    println!("| {name} | {size} | {}| {}|", cells.join("| "), length.unwrap_or_default());
    Ok(())
}

#[rustfmt::skip]
const STUDIES: [(&str, f64, &[usize], Study); 18] = [
    ("Mean, normal", 0.0, &[4, 10, 20, 50], |boot, n, rng| boot.mean(&normal(n, rng))),
    ("Mean, normal, strata of two", 0.0, &[8], |boot, n, rng| {
        boot.scheme(Scheme::strata((0..n).map(|row| row / 2))).mean(&normal(n, rng))
    }),
    ("Closure mean, strata of two", 0.0, &[8, 20], |boot, n, rng| {
        boot.scheme(Scheme::strata((0..n).map(|row| row / 2))).run(&normal(n, rng), mean)
    }),
    ("Mean, lognormal", 1.648_721_27, &[10, 20, 50], |boot, n, rng| boot.mean(&lognormal(n, rng))),
    ("Closure mean, lognormal", 1.648_721_27, &[10, 20, 50], |boot, n, rng| {
        boot.run(&lognormal(n, rng), mean)
    }),
    ("Difference of equal arms, 91% zeros", 0.0, &[200, 1_000], |boot, n, rng| {
        boot.compare(&mostly_zeros(n, rng), &mostly_zeros(n, rng), Statistic::Mean, |a, b| a - b)
    }),
    ("Mean of 0 and 1, 2% ones", 0.02, &[20, 60, 200], |boot, n, rng| {
        boot.mean(&(0..n).map(|_| rng.random_bool(0.02)).collect::<Vec<_>>())
    }),
    ("Variance, exponential", 1.0, &[50], |boot, n, rng| {
        boot.variance(&rng.sample_iter(Exp1).take(n).collect::<Vec<f64>>())
    }),
    ("Closure max(mean, 0), truth 0.1", 0.1, &[40], |boot, n, rng| {
        boot.run(&normal(n, rng), |x| (0.1 + mean(x)).max(0.0))
    }),
    ("Median, normal", 0.0, &[10, 50], |boot, n, rng| boot.median(&normal(n, rng))),
    ("Correlation 0.5", 0.5, &[10, 50], |boot, n, rng| {
        let labels: Vec<usize> = (0..n).chain(0..n).collect();
        let values = clustered(&labels, rng);
        boot.correlation(&values[..n], &values[n..])
    }),
    ("Mean, 19 clusters of 10 and one of 100", 0.0, &[290], |boot, n, rng| {
        let labels: Vec<usize> = (0..n).map(|row| (row / 10).min(19)).collect();
        boot.scheme(Scheme::clusters(&labels)).mean(&clustered(&labels, rng))
    }),
    ("Closure mean, the same clusters", 0.0, &[290], |boot, n, rng| {
        let labels: Vec<usize> = (0..n).map(|row| (row / 10).min(19)).collect();
        boot.scheme(Scheme::clusters(&labels)).run(&clustered(&labels, rng), mean)
    }),
    ("0.95 quantile, clusters of 50", 1.644_853_63, &[500, 1_000], |boot, n, rng| {
        let labels: Vec<usize> = (0..n).map(|row| row / 50).collect();
        boot.scheme(Scheme::clusters(&labels)).quantile(&clustered(&labels, rng), 0.95)
    }),
    ("Mean, AR(1) 0.5, as if independent", 0.0, &[200], |boot, n, rng| {
        boot.mean(&series(0.5, n, rng))
    }),
    ("Mean, AR(1) 0.5, circular blocks", 0.0, &[50, 200], |boot, n, rng| {
        let x = series(0.5, n, rng);
        boot.scheme(Scheme::circular_blocks_for(&x)?).mean(&x)
    }),
    ("Closure mean, AR(1) 0.5, stationary blocks", 0.0, &[50, 200], |boot, n, rng| {
        let x = series(0.5, n, rng);
        boot.scheme(Scheme::stationary_blocks_for(&x)?).run(&x, mean)
    }),
    ("Closure lag-1 correlation, AR(1) 0.7, stationary blocks", 0.7, &[200], |boot, n, rng| {
        let x = series(0.7, n, rng);
        boot.scheme(Scheme::stationary_blocks_for(&x)?).run(&x, autocorrelation)
    }),
];

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let samples = std::env::args().nth(1).map_or(Ok(1_000), |count| count.parse())?;
    let filter = std::env::args().nth(2).unwrap_or_default();
    let methods = METHODS.map(|method| method.to_string()).join(" | ");
    println!("| Statistic and data | n | {methods} | length |");
    println!("|---|{}", "--:|".repeat(METHODS.len() + 2));
    for (name, truth, sizes, study) in STUDIES.into_iter().filter(|study| study.0.contains(&filter))
    {
        sizes.iter().try_for_each(|&size| measure(name, truth, size, samples, study))?;
    }
    Ok(())
}
