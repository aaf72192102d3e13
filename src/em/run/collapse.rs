//! Telling a component that has collapsed from a bug in the model.

use crate::em::EmModel;
use crate::em::params::{name_of, with_numbers};
use crate::em::run::point::{Evaluator, Point};
use crate::error::{Error, Result};

/// Standard deviations as shares of the largest that each has been.
pub(super) const NARROWING: [f64; 3] = [1e-2, 1e-3, 1e-4];
/// Bounds the calls of the likelihood in a large model.
const MOST_TRIED: usize = 100;

impl<M: EmModel> Evaluator<'_, M> {
    /// Refuses `numbers` if the likelihood rises without limit as one of their variances falls: by
    /// the same amount for each factor of ten, where a true boundary would level off. Only those
    /// whose coordinates are `suspect` are tried.
    pub(super) fn require_no_collapse(
        &self,
        numbers: &[f64],
        Point { params: template, .. }: &Point<M>,
        iteration: usize,
        suspect: impl Fn(usize, f64) -> bool,
    ) -> Result<()> {
        let mut coordinates = Vec::new();
        self.chart.coordinates(numbers, &mut coordinates);
        // A variance that rounding left below zero has a root of NaN, which counts as zero.
        let mut suspects = Vec::new();
        for c in self.chart.spreads() {
            suspects.extend(suspect(c, coordinates[c].max(0.0)).then_some(c));
            coordinates[c] = coordinates[c].max(NARROWING[2]);
        }
        let rises_without_limit = |&c: &usize| {
            let [wide, narrow, narrowest] = NARROWING.map(|height| {
                let (mut target, mut numbers) = (coordinates.clone(), Vec::new());
                target[c] = height;
                match self.chart.numbers(&target, &mut numbers) {
                    true => self.model.log_likelihood(&with_numbers(template, &numbers)),
                    false => f64::NAN,
                }
            });
            narrowest - narrow > (0.3 * (narrow - wide)).max(1.0)
        };
        match suspects.into_iter().take(MOST_TRIED).find(rises_without_limit) {
            Some(index) => Err(Error::Collapsed { name: name_of(template, index), iteration }),
            None => Ok(()),
        }
    }
}
