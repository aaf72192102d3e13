//! Tests of the public interface, in one program so that they are compiled and linked once.

mod bootstrap;
mod buckets;
mod confirmatory;
#[cfg(feature = "serde")]
mod damage;
mod em;
mod families;
mod gaussian;
mod mixed;
mod mixture;
mod permutation;
mod published;
mod refit;
mod study;

use emboot::Error;
use emboot::Generator;
use emboot::bootstrap::Bootstrap;
use proptest::prelude::{Strategy, prop_oneof};
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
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

fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Mostly `usual`, sometimes a number chosen to hurt.
fn awkward(usual: impl Strategy<Value = f64> + 'static) -> impl Strategy<Value = f64> {
    let nasty = vec![
        0.0,
        -0.0,
        -1.0,
        0.5,
        5e-324,
        1e-300,
        1e-90,
        1e15,
        1e300,
        f64::MAX,
        f64::MIN,
        f64::INFINITY,
        f64::NAN,
    ];
    prop_oneof![9 => usual, 1 => select(nasty)]
}

#[track_caller]
fn assert_no_nan(value: impl std::fmt::Debug) {
    // The cause of a failure may well name one.
    let text = format!("{value:?}").replace("it returned NaN", "");
    assert!(!text.contains("NaN"), "{text}");
}

#[track_caller]
fn assert_too_large(refusals: impl IntoIterator<Item = Option<Error>>) {
    for (case, refusal) in refusals.into_iter().enumerate() {
        assert!(matches!(refusal, Some(Error::TooLarge { .. })), "case {case}: {refusal:?}");
    }
}

/// Compares `text` with a file under `tests/suite`, after rewriting that if `UPDATE_SNAPSHOTS` is set.
#[track_caller]
fn assert_snapshot(text: &str, file: &str) {
    let path = format!("{}/tests/suite/{file}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "{file} has become\n{text}");
}
