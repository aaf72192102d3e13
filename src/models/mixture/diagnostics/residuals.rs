//! Local dependence between pairs of items.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis};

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
        let mut pairs = match pass.patterns.table {
            Table::Packed(_) => of_tables(pass, weights)?,
            Table::Dense(_) => super::dependence::residuals(pass, weights)?,
        };
        pairs.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(pairs
            .into_iter()
            .map(|(items, residual)| BivariateResidual { items, residual })
            .collect())
    }
}

fn of_tables(pass: Pass<'_>, weights: &[f64]) -> Result<Vec<((usize, usize), f64)>> {
    let items = pass.params.layout.emission.simplexes();
    let tables = PairTables::new(pass, items, weights)?;
    let residual = |(a, b): (usize, usize)| {
        let (rows, columns) = (tables.margins(a, b), tables.margins(b, a));
        let sizes = rows.sum_axis(Axis(0));
        let mut pearson = 0.0;
        for (i, row) in items[a].clone().zip(rows.rows()) {
            for (j, column) in items[b].clone().zip(columns.rows()) {
                let classes = row.iter().zip(column).zip(&sizes).filter(|(_, size)| **size > 0.0);
                let expected: f64 = classes.map(|((x, y), size)| x * y / size).sum();
                if expected > 0.0 {
                    pearson += (tables.observed[[j, i]] - expected).powi(2) / expected;
                }
            }
        }
        let freedom = |margins: ArrayView2<'_, f64>| {
            margins.rows().into_iter().filter(|row| row.sum() > 0.0).count().max(2) - 1
        };
        ((a, b), pearson / (freedom(rows) * freedom(columns)) as f64)
    };
    let pairs = (0..items.len()).flat_map(|a| (a + 1..items.len()).map(move |b| (a, b)));
    Ok(pairs.map(residual).collect())
}

/// The two-way table of every pair of items, and its margins within each class.
struct PairTables<'a> {
    items: &'a [Range<usize>],
    classes: usize,
    /// How often each two categories occur together, in the lower triangle.
    observed: Array2<f64>,
    /// Categories by groups of rows, each group split into classes.
    margins: Array2<f64>,
    /// The group of rows that answer each item. Group zero is all rows.
    groups: Vec<usize>,
}

impl<'a> PairTables<'a> {
    fn new(pass: Pass<'_>, items: &'a [Range<usize>], weights: &[f64]) -> Result<Self> {
        let (table, classes, side) =
            (&pass.patterns.table, pass.params.classes(), items[items.len() - 1].end);
        require_at_most("the number of categories of all items", side, limits::MATRIX_SIDE)?;
        let skipped: Vec<usize> = (0..items.len()).filter(|&item| table.may_skip(item)).collect();
        let width = (1 + skipped.len()) * classes;
        let what = "categories times classes times incomplete items";
        require_at_most(what, side.saturating_mul(width), limits::STORED_NUMBERS / 8)?;

        let part = |patterns| {
            let mut sums = [side, width].map(|width| Array2::zeros((side, width)));
            pass.visit(patterns, 512, |scored| {
                let (cells, weights) =
                    (table.cells(scored.patterns.clone()), &weights[scored.patterns]);
                let [mut shown, mut counted] =
                    [(); 2].map(|()| Array2::zeros((side, weights.len())));
                for (item, categories) in items.iter().enumerate() {
                    for (row, level) in line(cells.view(), item)
                        .iter()
                        .enumerate()
                        .filter(|(_, level)| !level.is_nan())
                    {
                        let at = [categories.start + *level as usize, row];
                        (shown[at], counted[at]) = (1.0, weights[row]);
                    }
                }
                let share = |(at, row): (usize, usize)| match (at / classes).checked_sub(1) {
                    Some(group) if cells[[skipped[group], row]].is_nan() => 0.0,
                    _ => scored.posteriors[[at % classes, row]],
                };
                add_products(&counted, &shown, Entries::Lower, &mut sums[0]);
                add_products(
                    &counted,
                    &Array2::from_shape_fn((width, weights.len()), share),
                    Entries::All,
                    &mut sums[1],
                );
            });
            sums
        };
        let [observed, margins] = pass.sum(4, part, |sums, part| {
            sums.iter_mut().zip(&part).for_each(|(sum, part)| *sum += part)
        });
        let groups =
            (0..items.len()).map(|item| skipped.binary_search(&item).map_or(0, |at| at + 1));
        Ok(Self { items, classes, observed, margins, groups: groups.collect() })
    }

    /// The categories of `item` by classes, among the rows that answer `other`.
    fn margins(&self, item: usize, other: usize) -> ArrayView2<'_, f64> {
        let first = self.groups[other] * self.classes;
        let rows = self.margins.slice_axis(Axis(0), self.items[item].clone().into());
        rows.slice_axis_move(Axis(1), (first..first + self.classes).into())
    }
}
