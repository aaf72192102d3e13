//! The rank of a mixture at a generic point: how many dimensions its cell probabilities span.
//!
//! Cell probabilities are polynomials in the parameters, so the rank of their Jacobian can be found
//! exactly, with no threshold, at a random point modulo a prime. Each row of the Jacobian used here
//! is the gradient of a random mix of all cells, Σₖ wₖ Πⱼ (rⱼ · pₖⱼ), which needs no table of
//! cells.

use rand::RngExt;

use crate::Generator;
use crate::models::mixture::parameters::layout::Layout;
use crate::numeric::random::{Purpose, Streams};

const PRIME: u64 = (1 << 31) - 1;

fn times(a: u64, b: u64) -> u64 {
    a * b % PRIME
}

fn minus(a: u64, b: u64) -> u64 {
    (a + PRIME - b) % PRIME
}

fn power(base: u64, exponent: u64) -> u64 {
    (0..u64::BITS - exponent.leading_zeros()).rev().fold(1, |result, bit| {
        times(times(result, result), if exponent >> bit & 1 == 1 { base } else { 1 })
    })
}

fn inverse(value: u64) -> u64 {
    power(value, PRIME - 2)
}

fn draw(count: usize, rng: &mut Generator) -> Vec<u64> {
    (0..count).map(|_| rng.random_range(1..PRIME)).collect()
}

/// `items` counts the categories that occur in each, and `strata` the groups of rows with their own
/// covariates or trials.
pub(super) fn generic_rank(layout: &Layout, items: &[usize], strata: usize, trials: u64) -> usize {
    let (classes, free, width) =
        (layout.classes, layout.space().free_parameters(), layout.membership.covariates() + 1);
    let strata = if width > 1 { strata.min(free + 1) } else { 1 };

    let mut rng = Streams::new(0, Purpose::GenericPoint).get(0);
    let each_class = items.iter().sum::<usize>() - items.len();
    if classes == 1 {
        return each_class;
    }
    let probabilities: Vec<Vec<u64>> = (0..classes).map(|_| draw(each_class, &mut rng)).collect();
    let settings: Vec<_> =
        (0..strata).map(|_| (draw(classes, &mut rng), draw(width, &mut rng))).collect();

    let mut echelon = Echelon::default();
    for (odds, covariates) in &settings {
        let normaliser = inverse(odds.iter().sum::<u64>() % PRIME);
        let priors: Vec<u64> = odds.iter().map(|&odds| times(odds, normaliser)).collect();
        // One random mix that adds nothing shows that this stratum has nothing left to add.
        while echelon.rows.len() < free {
            let mix = draw(each_class, &mut rng);
            let (mut row, mut joints) = (Vec::with_capacity(free), Vec::new());
            for (&prior, own) in priors.iter().zip(&probabilities) {
                // The mix gives each item's first category weight one, and the others 1 + r.
                let mut free_categories = own.iter().zip(&mix);
                let mut factor = |len: usize| {
                    free_categories
                        .by_ref()
                        .take(len - 1)
                        .fold(1, |sum, (&p, &r)| (sum + p * r) % PRIME)
                };
                let factors: Vec<(u64, usize)> =
                    items.iter().map(|&len| (factor(len), len)).collect();
                let joint = factors
                    .iter()
                    .fold(prior, |joint, &(factor, _)| times(joint, power(factor, trials)));
                let slopes = factors.iter().flat_map(|&(factor, len)| {
                    std::iter::repeat_n(times(joint, inverse(factor)), len - 1)
                });
                row.extend(slopes.zip(&mix).map(|(slope, &r)| times(slope, r)));
                joints.push(joint);
            }
            let total = joints.iter().sum::<u64>() % PRIME;
            for (&joint, &prior) in joints.iter().zip(&priors).skip(1) {
                row.extend(covariates.iter().map(|&z| times(z, minus(joint, times(prior, total)))));
            }
            if !echelon.add(row) {
                break;
            }
        }
    }
    echelon.rows.len()
}

/// Independent rows, each with a leading one in a column that all later rows have cleared.
#[derive(Default)]
struct Echelon {
    rows: Vec<(usize, Vec<u64>)>,
}

impl Echelon {
    /// Returns whether `row` was independent of the others.
    fn add(&mut self, mut row: Vec<u64>) -> bool {
        for (column, known) in &self.rows {
            let factor = minus(0, row[*column]);
            let entries = row[*column..].iter_mut().zip(&known[*column..]);
            entries.for_each(|(entry, known)| *entry = (*entry + factor * known) % PRIME);
        }
        let Some(column) = row.iter().position(|&entry| entry != 0) else { return false };
        let scale = inverse(row[column]);
        self.rows.push((column, row.into_iter().map(|entry| times(entry, scale)).collect()));
        true
    }
}
