//! Zhang and Wei's simulation study of EM for the mixture 0.4 B(1, 0.3) + 0.6 B(1, 0.5).
//!
//! With one outcome a subject, the data tell the overall success rate and nothing else, so the
//! estimate echoes its start however large the sample. With 20 items the truth is recovered.

use emboot::models::{BernoulliMixture, BernoulliParams};
use emboot::ndarray::{Array2, array};
use emboot::rand::SeedableRng;
use emboot::{Em, Fit, Generator, Result};

const TRUTH: [f64; 3] = [0.4, 0.3, 0.5];
const STARTS: [[f64; 3]; 3] = [[0.4, 0.1, 0.2], [0.5, 0.2, 0.8], [0.8, 0.4, 0.9]];

/// The first class's weight, and each class's probability on every one of `items`.
fn params([weight, p1, p2]: [f64; 3], items: usize) -> Result<BernoulliParams> {
    let probabilities = Array2::from_shape_fn((2, items), |(class, _)| [p1, p2][class]);
    BernoulliParams::new(array![weight, 1.0 - weight], probabilities)
}

/// Prints a row for each start, with probabilities averaged over the items.
fn fit_each_start(subjects: &str, model: &BernoulliMixture) -> Result<Fit<BernoulliMixture>> {
    let fit_and_print = |start: [f64; 3]| {
        let fit = Em::new().fit_from(model.clone(), params(start, model.items())?)?;
        let (weight, steps) = (fit.params().weights()[0], fit.iterations());
        let [p1, p2] =
            [0, 1].map(|k| fit.params().probabilities().row(k).sum() / model.items() as f64);
        let rate = weight * p1 + (1.0 - weight) * p2;
        println!("{subjects:>8}  {start:?}  {weight:.6}  {p1:.6}  {p2:.6}  {rate:.4}  {steps:>5}");
        Ok(fit)
    };
    let mut fits = STARTS.map(fit_and_print).into_iter().collect::<Result<Vec<_>>>()?;
    Ok(fits.swap_remove(0))
}

fn main() -> Result<()> {
    const HEADING: &str = "       n            start    weight        p1        p2    rate  steps";
    let rng = &mut Generator::seed_from_u64(1);
    let mut simulate = |subjects, items| {
        BernoulliMixture::new(&params(TRUTH, items)?.simulate(subjects, rng)?.answers, 2)
    };

    println!("The truth is (weight, p1, p2) = {TRUTH:?}, a success rate of 0.42.\n");
    println!("One outcome a subject\n{HEADING}");
    for subjects in [100, 500, 1_000] {
        fit_each_start(&subjects.to_string(), &simulate(subjects, 1)?)?;
    }
    let exact_rate = BernoulliMixture::from_counts(&array![[1], [0]], [0.42, 0.58], 2)?;
    let limit = fit_each_start("infinite", &exact_rate)?;
    println!("\n{}", limit.identifiability()?);

    println!("\nTwenty items a subject\n{HEADING}");
    for subjects in [1_000, 100_000] {
        fit_each_start(&subjects.to_string(), &simulate(subjects, 20)?)?;
    }
    Ok(())
}
