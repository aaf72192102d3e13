//! Local dependence between pairs of items.

use ndarray::{Array2, Axis};

use super::dependence::{add_each, freedom, pairs};
use crate::emission::contract::line;
use crate::emission::table::Table;
use crate::error::{Result, require_at_most};
use crate::models::mixture::families::family::Family;
use crate::models::mixture::fitting::pass::Pass;
use crate::models::mixture::model::Mixture;
use crate::numeric::algebra::{Entries, add_products};
use crate::{Fit, limits};

/// How much association between two items the classes leave unexplained. With the `serde` feature
/// it is written as a flat row, which a CSV writer takes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BivariateResidual {
    /// The two items.
    pub items: (usize, usize),
    /// Pearson's statistic of their two-way table over its degrees of freedom. Values above about 4
    /// suggest local dependence, though the statistic has no exact distribution.
    /// [`test_residuals`](Fit::test_residuals) simulates it.
    pub residual: f64,
}

#[cfg(feature = "serde")]
pub(crate) fn write_pair<S: serde::Serializer>(
    (first, second): (usize, usize),
    figures: &[(&'static str, f64)],
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    use serde::ser::SerializeStruct;
    let mut row = serializer.serialize_struct("Pair", 2 + figures.len())?;
    row.serialize_field("first_item", &first)?;
    row.serialize_field("second_item", &second)?;
    figures.iter().try_for_each(|(name, figure)| row.serialize_field(name, figure))?;
    row.end()
}

#[cfg(feature = "serde")]
impl serde::Serialize for BivariateResidual {
    fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        write_pair(self.items, &[("residual", self.residual)], to)
    }
}

impl<F: Family> Fit<Mixture<F>> {
    /// The residual of every pair of items, largest first.
    ///
    /// Each table holds the rows that answer both items. It is compared with the sum over classes
    /// of the tables of independence of those same rows, so it invents no dependence when answers
    /// are missing at random, even if one answer decides whether the other is given.
    ///
    /// For a count or a measurement, products of deviations from the classes' means take the place
    /// of the table. Pairs whose correlation is a parameter of the model are left out.
    ///
    /// # Errors
    /// The fit is of a survey, or the items have more than [`limits::MATRIX_SIDE`] categories in all.
    pub fn bivariate_residuals(&self) -> Result<Vec<BivariateResidual>> {
        self.model().likelihood.counts.require_plain("the bivariate residual")?;
        let (pass, weights) = (self.pass(), &self.model().likelihood.counts.weights);
        let pairs = match pass.patterns.table {
            Table::Packed(_) => of_tables(pass, weights)?,
            Table::Dense(_) => super::dependence::residuals(pass, weights)?,
        };
        let pair = |(items, residual)| BivariateResidual { items, residual };
        let mut pairs: Vec<_> = pairs.into_iter().map(pair).collect();
        pairs.sort_by(|a, b| b.residual.total_cmp(&a.residual));
        Ok(pairs)
    }
}

fn of_tables(pass: Pass<'_>, weights: &[f64]) -> Result<Vec<((usize, usize), f64)>> {
    let (table, items) = (&pass.patterns.table, pass.params.layout.emission.simplexes());
    let (classes, side) = (pass.params.classes(), items[items.len() - 1].end);
    require_at_most("the number of categories of all items", side, limits::MATRIX_SIDE)?;
    // Group zero is all rows, and each later one is those that answer an item which some skip.
    let skipped: Vec<usize> = (0..items.len()).filter(|&item| table.may_skip(item)).collect();
    let width = (1 + skipped.len()) * classes;
    let what = "categories times classes times incomplete items";
    require_at_most(what, side.saturating_mul(width), limits::STORED_NUMBERS / 8)?;

    let part = |patterns| {
        let mut sums = [side, width].map(|width| Array2::zeros((side, width)));
        pass.visit(patterns, 512, |scored| {
            let (cells, weights) =
                (table.cells(scored.patterns.clone()), &weights[scored.patterns]);
            let [mut shown, mut counted] = [(); 2].map(|()| Array2::zeros((side, weights.len())));
            for (item, categories) in items.iter().enumerate() {
                let levels = line(cells.view(), item).iter().enumerate();
                for (row, level) in levels.filter(|(_, level)| !level.is_nan()) {
                    let at = [categories.start + *level as usize, row];
                    (shown[at], counted[at]) = (1.0, weights[row]);
                }
            }
            let share = |(at, row): (usize, usize)| match (at / classes).checked_sub(1) {
                Some(group) if cells[[skipped[group], row]].is_nan() => 0.0,
                _ => scored.posteriors[[at % classes, row]],
            };
            let shares = Array2::from_shape_fn((width, weights.len()), share);
            add_products(&counted, &shown, Entries::Lower, &mut sums[0]);
            add_products(&counted, &shares, Entries::All, &mut sums[1]);
        });
        sums
    };
    // How often each two categories occur together, and each in each class of each group.
    let [observed, margins] = pass.sum(4, part, add_each);
    // The categories of `item` by classes, among the rows that answer `other`.
    let margins = |item: usize, other: usize| {
        let first = skipped.binary_search(&other).map_or(0, |at| at + 1) * classes;
        let rows = margins.slice_axis(Axis(0), items[item].clone().into());
        rows.slice_axis_move(Axis(1), (first..first + classes).into())
    };
    let residual = |(a, b): (usize, usize)| {
        let (rows, columns) = (margins(a, b), margins(b, a));
        let sizes = rows.sum_axis(Axis(0));
        let mut pearson = 0.0;
        for (i, row) in items[a].clone().zip(rows.rows()) {
            for (j, column) in items[b].clone().zip(columns.rows()) {
                let classes = row.iter().zip(column).zip(&sizes).filter(|(_, size)| **size > 0.0);
                let expected: f64 = classes.map(|((x, y), size)| x * y / size).sum();
                if expected > 0.0 {
                    pearson += (observed[[j, i]] - expected).powi(2) / expected;
                }
            }
        }
        ((a, b), pearson / (freedom(rows) * freedom(columns)))
    };
    Ok(pairs(items.len()).map(residual).collect())
}
