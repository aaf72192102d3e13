//! Tests of the public interface, in one program so that they are compiled and linked once.

mod bootstrap_designs;
mod bootstrap_intervals;
mod bootstrap_statistics;
mod boundaries;
mod inference;
mod mixture_input;
mod mixture_published;
mod mixture_use;
mod normal_models;
mod one_parameter_models;
mod properties;
mod published;
mod robustness;
mod runner;
mod seeds;
#[cfg(feature = "serde")]
mod storage;

use emboot::Generator;
use emboot::bootstrap::Bootstrap;
use rand::{RngExt, SeedableRng};

fn rng(seed: u64) -> Generator {
    Generator::seed_from_u64(seed)
}

fn boot(resamples: usize) -> Bootstrap {
    Bootstrap::new().resamples(resamples).seed(1)
}

fn normals(count: usize, rng: &mut Generator) -> Vec<f64> {
    (0..count).map(|_| rng.sample(rand_distr::StandardNormal)).collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn variance(values: &[f64]) -> f64 {
    ndarray::aview1(values).var(1.0)
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// Asserts that a call fails with a message that holds `words`.
#[track_caller]
fn assert_refused<T>(result: emboot::Result<T>, words: &str) {
    let message = result.err().expect("the call should fail").to_string();
    assert!(message.contains(words), "{message:?} does not say {words:?}");
}
