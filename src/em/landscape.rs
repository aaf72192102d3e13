//! The objective around one point.

use ndarray::Array1;

use crate::em::params::{numbers_of, with_numbers};
use crate::em::space::Kind;
use crate::em::{EmModel, Space};
use crate::numeric::curvature::{OfStep, Surface};

pub(super) struct Landscape<'a, M: EmModel> {
    pub(super) model: &'a M,
    pub(super) params: &'a M::Params,
    pub(super) space: &'a Space,
    pub(super) numbers: Vec<f64>,
    height: f64,
    /// The size of the objective's terms, and its rounding error.
    pub(super) size: f64,
    pub(super) noise: f64,
}

impl<'a, M: EmModel> Landscape<'a, M> {
    pub(super) fn new(model: &'a M, params: &'a M::Params, space: &'a Space) -> Self {
        let (numbers, height) = (numbers_of(params), objective(model, params));
        let mut landscape = Self { model, params, space, numbers, height, size: 0.0, noise: 0.0 };
        // Probabilities have no offset to magnify their last bits, so a small stated error stands.
        let is_stated = (f64::MIN_POSITIVE..1e-12 * height.abs()).contains(&model.rounding())
            && space.blocks().all(|(kind, _)| kind == Kind::Simplex);
        let patterns = 0..if is_stated { 0 } else { 4 };
        let jitter = patterns.map(|pattern| landscape.jitter(pattern)).fold(0.0, f64::max);
        // An objective near zero is a sum of tiny weights, unless its terms cancel.
        let has_cancelled = jitter >= 1e-12 * height.abs();
        let size = if has_cancelled { height.abs().max(1.0) } else { height.abs() };
        let of_long_sums = f64::EPSILON * size * (size.sqrt() / 10.0).clamp(1.0, 1e3);
        (landscape.size, landscape.noise) = (size, of_long_sums.max(jitter).max(model.rounding()));
        landscape
    }

    /// How much the objective changes with the last bits of the numbers.
    fn jitter(&self, pattern: usize) -> f64 {
        let factor = |index: usize| {
            1.0 + [1.0, -1.0, -1.5, 2.0][(pattern + index * index) % 4] * f64::EPSILON
        };
        let shaken = self.numbers.iter().enumerate().map(|(index, number)| number * factor(index));
        let mut shaken: Vec<f64> = shaken.collect();
        self.space.fixed_numbers().for_each(|index| shaken[index] = self.numbers[index]);
        let change = self.space.admit(&mut shaken).map_or(0.0, |_| self.rise_to(&shaken).abs());
        if change.is_finite() { change } else { 0.0 }
    }

    pub(super) fn rise_to(&self, numbers: &[f64]) -> f64 {
        objective(self.model, &with_numbers(self.params, numbers)) - self.height
    }

    /// A change of the objective that is no more than this counts as none.
    pub(super) fn tolerance(&self) -> f64 {
        1e-12 * self.size + 2.0 * self.noise
    }

    pub(super) fn surface<'s>(&self, centre: Array1<f64>, rise: OfStep<'s, f64>) -> Surface<'s> {
        Surface { centre, rise, gradient: None, size: self.size, noise: self.noise }
    }
}

/// What the runner climbs.
fn objective<M: EmModel>(model: &M, params: &M::Params) -> f64 {
    model.log_likelihood(params) + model.log_prior(params)
}
