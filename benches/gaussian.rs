//! Our side of `gaussian_peers.py`: times one job on the table in a file of native-endian floats.

#[path = "support/job.rs"]
mod job;

use emboot::models::{Covariance, GaussianMixture};
use emboot::rand::SeedableRng;
use emboot::{Em, Generator, RandomStart, Stop};
use job::{Job, least};

/// The most memory that the process has held, in bytes, where Linux tells it.
fn peak_memory() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split("VmHWM:").nth(1)?.split_whitespace().next()?;
    Some(1024.0 * kilobytes.parse::<f64>().ok()?)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Job { name: job, table, size: classes } = Job::from_arguments("gaussian_peers.py")?;
    if job == "fit" {
        let before = peak_memory();
        let (time, height) = least(|| {
            Em::new().fit(GaussianMixture::new(&table, classes)?).map(|fit| fit.log_likelihood())
        });
        let copies = peak_memory()
            .zip(before)
            .map(|(peak, before)| (peak - before) / (8 * table.len()) as f64);
        println!("{time} {} {}", height?, copies.unwrap_or(f64::NAN));
        return Ok(());
    }
    let shape = if job == "diag" { Covariance::Diagonal } else { Covariance::Full };
    let model = GaussianMixture::new(&table, classes)?.with_covariance(shape)?;
    let start = model.random_start(&mut Generator::seed_from_u64(1));
    let em =
        Em::new().plain().stop(Stop::ParameterChange(0.0)).max_iterations(9).keep_unconverged();
    // The start and each iteration take one E-step and one M-step.
    let (time, fit) = least(|| em.fit_from(model.clone(), start.clone()));
    println!("{}", time / fit?.e_steps() as f64);
    Ok(())
}
