//! Simulated tables of binary items.

use emboot::Generator;
use emboot::models::BernoulliParams;
use ndarray::{Array1, Array2};
use rand::{RngExt, SeedableRng};

/// Equal classes whose probabilities lie within `spread` of one half.
pub fn random_params(
    items: usize,
    classes: usize,
    spread: f64,
    rng: &mut Generator,
) -> BernoulliParams {
    let probabilities =
        Array2::from_shape_simple_fn((classes, items), || 0.5 + rng.random_range(-spread..spread));
    BernoulliParams::new(Array1::from_elem(classes, 1.0 / classes as f64), probabilities).unwrap()
}

pub fn simulated(
    rows: usize,
    items: usize,
    classes: usize,
    spread: f64,
) -> (Array2<u8>, BernoulliParams) {
    let rng = &mut Generator::seed_from_u64((rows + items) as u64);
    let truth = random_params(items, classes, spread, rng);
    (truth.simulate(rows, rng).unwrap().answers, truth)
}
