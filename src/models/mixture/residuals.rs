//! Local dependence between pairs of items.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis, aview1};

use super::Mixture;
use super::family::Family;
use super::passes::Pass;
use super::products::add_upper;
use crate::error::{Result, require_at_most};
use crate::{Fit, limits};

/// How much association between two items the classes leave unexplained.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BivariateResidual {
    /// The two items.
    pub items: (usize, usize),
    /// Pearson's statistic of their two-way table over its degrees of freedom. Values above about 4
    /// suggest local dependence, though the statistic has no exact distribution.
    pub residual: f64,
}

impl<F: Family> Fit<Mixture<F>> {
    /// The residual of every pair of items, largest first.
    ///
    /// A missing answer enters the two-way table as the fit expects it, given the rest of its row.
    /// That shrinks a residual a little, where leaving the row out would invent dependence whenever
    /// one answer decides whether another is given.
    ///
    /// # Errors
    /// The items have more than [`limits::MATRIX_SIDE`] categories in all.
    pub fn bivariate_residuals(&self) -> Result<Vec<BivariateResidual>> {
        let (core, params) = (&self.model().core, &self.params().inner);
        let (items, side) = (&params.items, params.items.categories());
        require_at_most("the number of categories of all items", side, limits::MATRIX_SIDE)?;
        let pass = Pass::new(&core.table, params);
        let parts = pass.in_parts(4, |patterns| {
            let mut pairs = Array2::zeros((side, side));
            pass.visit(patterns, 512, |tile, posteriors, _| {
                self.count_pairs(tile, posteriors, &mut pairs)
            });
            pairs
        });
        let observed = parts.into_iter().reduce(|sum, part| sum + part).unwrap_or_default();
        let probabilities = self.params().all_probabilities();
        let sizes = &self.params().weights().insert_axis(Axis(1)) * core.total;
        let expected = (&probabilities * &sizes).t().dot(&probabilities);

        let residual = |(a, b): (usize, usize)| {
            let cells = items.range(a).flat_map(|i| items.range(b).map(move |j| (i, j)));
            let pearson = |cell: (usize, usize)| {
                (observed[cell] - expected[cell]).powi(2) / expected[cell].max(1e-250)
            };
            let freedom = ((items.range(a).len() - 1) * (items.range(b).len() - 1)).max(1);
            BivariateResidual {
                items: (a, b),
                residual: cells.map(pearson).sum::<f64>() / freedom as f64,
            }
        };
        let pairs = (0..items.len()).flat_map(|a| (a + 1..items.len()).map(move |b| (a, b)));
        let mut residuals: Vec<_> = pairs.map(residual).collect();
        residuals.sort_by(|a, b| b.residual.total_cmp(&a.residual));
        Ok(residuals)
    }

    /// Adds how often each two categories occur together to the upper triangle of `pairs`.
    fn count_pairs(
        &self,
        tile: Range<usize>,
        posteriors: ArrayView2<'_, f64>,
        pairs: &mut Array2<f64>,
    ) {
        let (core, params) = (&self.model().core, &self.params().inner);
        let mut shown = Array2::zeros((tile.len(), pairs.nrows()));
        let mut gaps = Vec::new();
        for (row, mut tallies) in shown.rows_mut().into_iter().enumerate() {
            let tallies = tallies.as_slice_mut().unwrap_or_default();
            core.table.encoding.tally(tile.start + row, tallies);
            let unanswered =
                params.items.ranges().filter(|item| !tallies[item.clone()].contains(&1.0));
            gaps.extend(unanswered.flatten().map(|category| (row, category)));
        }
        let counts = aview1(&core.counts[tile]).insert_axis(Axis(1));
        if gaps.is_empty() {
            return add_upper(&(&shown * &counts), &shown, pairs);
        }
        for (class, shares) in posteriors.columns().into_iter().enumerate() {
            gaps.iter().for_each(|&gap| shown[gap] = params.of_class(class)[gap.1]);
            add_upper(&(&shown * &(&counts * &shares.insert_axis(Axis(1)))), &shown, pairs);
        }
    }
}
