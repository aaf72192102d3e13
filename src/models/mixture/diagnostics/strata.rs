//! The groups of subjects within which answers are compared and simulated.

use crate::data::distinct::{Distinct, float_word};
use crate::models::mixture::fitting::likelihood::Likelihood;

/// Patterns grouped by what the model takes as given: covariates, trials, exposures and gaps.
pub(crate) struct Strata {
    pub(crate) groups: Distinct,
    pub(crate) totals: Vec<f64>,
}

impl Strata {
    pub(crate) fn new(likelihood: &Likelihood) -> Self {
        Self::with_blank(likelihood, f64::NAN)
    }

    /// Whatever items their subjects skipped.
    pub(crate) fn across_gaps(likelihood: &Likelihood) -> Self {
        Self::with_blank(likelihood, 0.0)
    }

    fn with_blank(Likelihood { layout, patterns, counts, .. }: &Likelihood, gap: f64) -> Self {
        let (table, items) = (&patterns.table, layout.emission.items());
        let may_differ = table.width() > items || (0..items).any(|item| table.may_skip(item));
        let key = |pattern: usize| {
            // What is left of a row once its answers are all alike is what the model takes as given.
            let mut given = if may_differ { table.row(pattern) } else { Vec::new() };
            for cell in given.iter_mut().take(items) {
                *cell = if cell.is_nan() { gap } else { 0.0 };
            }
            if may_differ {
                layout.emission.complete(&mut given);
            }
            let covariates =
                patterns.covariates.lines.rows().into_iter().map(move |line| line[pattern]);
            given.into_iter().chain(covariates).map(float_word)
        };
        let groups = Distinct::by_key(patterns.len(), key);
        let mut totals = vec![0.0; groups.examples.len()];
        let counted = groups.of_row.iter().zip(&*counts.weights);
        counted.for_each(|(&group, count)| totals[group as usize] += count);
        Self { groups, totals }
    }
}
