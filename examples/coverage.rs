//! How often each nominal 95% interval holds the truth, as a Markdown table.
//!
//! The argument is the number of samples behind each figure; the default is 1,000.

use emboot::bootstrap::{Bootstrap, Distribution, Method, Scheme};
use emboot::rand::{RngExt, SeedableRng};
use emboot::{Generator, Result};
use rand_distr::StandardNormal;

const METHODS: [Method; 8] = [
    Method::Normal,
    Method::Basic,
    Method::Percentile,
    Method::BiasCorrected,
    Method::Bca,
    Method::ExpandedPercentile,
    Method::ExpandedBca,
    Method::Studentized,
];

/// Makes a sample out of twice as many standard normal draws, and bootstraps it.
type Study = fn(Bootstrap, &[f64], &[f64]) -> Result<Distribution>;

fn lognormal(z: &[f64]) -> Vec<f64> {
    z.iter().map(|z| z.exp()).collect()
}

fn correlated(x: &[f64], noise: &[f64]) -> Vec<f64> {
    x.iter().zip(noise).map(|(x, z)| 0.5 * x + 0.75f64.sqrt() * z).collect()
}

/// A stationary series in which neighbours correlate by 0.5.
fn series(shocks: &[f64], first: f64) -> Vec<f64> {
    let step = |last: &mut f64, shock: &f64| {
        *last = 0.5 * *last + 0.75f64.sqrt() * shock;
        Some(*last)
    };
    shocks.iter().scan(first, step).collect()
}

/// Prints one row. The recommended method is in bold, and one that is refused is left blank.
fn measure(name: &str, truth: f64, size: usize, samples: u64, study: Study) -> Result<()> {
    let (mut hits, mut recommended) = ([0; METHODS.len()], Method::Percentile);
    for seed in 0..samples {
        let draws = Generator::seed_from_u64(seed).sample_iter(StandardNormal);
        let draws: Vec<f64> = draws.take(2 * size).collect();
        let boot = Bootstrap::new().resamples(1_999).seed(seed).skip_failures();
        let result = study(boot, &draws[..size], &draws[size..])?;
        for (hits, method) in hits.iter_mut().zip(METHODS) {
            *hits +=
                u32::from(result.interval(method, 0.95).is_ok_and(|ends| ends.contains(truth)));
        }
        recommended = result.recommended_method();
    }
    print!("| {name} | {size} |");
    for (hits, method) in hits.into_iter().zip(METHODS) {
        let percent = 100.0 * f64::from(hits) / samples as f64;
        match hits {
            0 => print!(" |"),
            _ if method == recommended => print!(" **{percent:.1}** |"),
            _ => print!(" {percent:.1} |"),
        }
    }
    println!();
    Ok(())
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let samples = std::env::args().nth(1).map_or(Ok(1_000), |count| count.parse())?;
    let (small, long) = (&[10, 20, 50][..], &[50, 200][..]);
    let studies: [(&str, f64, &[usize], Study); 7] = [
        ("Mean, normal", 0.0, small, |boot, z, _| boot.mean(z)),
        ("Mean, lognormal", 0.5f64.exp(), small, |boot, z, _| boot.mean(&lognormal(z))),
        ("Median, normal", 0.0, small, |boot, z, _| boot.median(z)),
        ("Correlation 0.5", 0.5, small, |boot, x, z| boot.correlation(x, &correlated(x, z))),
        ("Mean, AR(1), as if independent", 0.0, long, |boot, z, more| {
            boot.mean(&series(z, more[0]))
        }),
        ("Mean, AR(1), circular blocks", 0.0, long, |boot, z, more| {
            let series = series(z, more[0]);
            boot.scheme(Scheme::circular_blocks_for(&series)?).mean(&series)
        }),
        ("Mean, AR(1), stationary blocks", 0.0, long, |boot, z, more| {
            let series = series(z, more[0]);
            boot.scheme(Scheme::stationary_blocks_for(&series)?).mean(&series)
        }),
    ];
    println!(
        "| Statistic and data | n | {} |",
        METHODS.map(|method| method.to_string()).join(" | ")
    );
    println!("|---|{}", "--:|".repeat(METHODS.len() + 1));
    for (name, truth, sizes, study) in studies {
        sizes.iter().try_for_each(|&size| measure(name, truth, size, samples, study))?;
    }
    Ok(())
}
