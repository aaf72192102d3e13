//! What a family of distributions tells a mixture.

use std::any::Any;
use std::fmt::Debug;
use std::ops::Range;

use ndarray::{ArrayRef2, ArrayView2};

use super::table::Table;
use crate::{Direction, Generator, Result, Space};

/// The distribution of a row within a class. It holds no rows.
///
/// Numbers and sums lie class after class, and the numbers that all classes share come last. A
/// method about one class gets that class's own numbers and then the shared ones.
///
/// Cells have one line for each column of the [`Table`]: first the answers, NaN where missing, and
/// then whatever else the family keeps about a row. `names` is empty unless the items were named.
pub(crate) trait Emission: Any + Debug + Send + Sync {
    /// How many answers a row holds.
    fn items(&self) -> usize;

    /// How many numbers a class has of its own.
    fn numbers(&self) -> usize;

    /// How many numbers all classes share.
    fn shared(&self) -> usize {
        0
    }

    /// How many sufficient statistics a class has.
    fn sums(&self) -> usize;

    /// The space of one class's own numbers.
    fn space(&self) -> Space;

    fn shared_space(&self) -> Space {
        Space::new()
    }

    /// Which of a class's numbers are probabilities that sum to one.
    fn simplexes(&self) -> &[Range<usize>];

    fn label(&self, number: usize, class: usize, names: &[String]) -> Label;

    /// Checks that the numbers of `other` mean the same here.
    fn accepts(&self, other: &dyn Emission) -> Result<()>;

    /// The numbers of all classes of `other`, as this emission lays them out.
    fn adopt(&self, other: &dyn Emission, numbers: &[f64]) -> Result<Vec<f64>> {
        self.accepts(other).map(|()| numbers.to_vec())
    }

    /// Checks a user's numbers for one class, beyond their simplexes.
    fn validate(&self, _numbers: &[f64], _class: usize) -> Result<()> {
        Ok(())
    }

    /// The numbers of one class under which every row is possible, at which the totals of `data`
    /// are then taken. It refuses data that no class could fit.
    fn one_class(&self, _data: &Data<'_>, _names: &[String]) -> Result<Vec<f64>> {
        Ok(vec![1.0; self.numbers()])
    }

    /// Refuses so many classes that some must collapse, given the number of distinct `rows`.
    fn require_rows(&self, _rows: usize, _classes: usize) -> Result<()> {
        Ok(())
    }

    /// Whether some items are measurements, whose likelihood has many maxima that lie far apart.
    fn is_continuous(&self) -> bool {
        false
    }

    /// How unlike two classes are, in no units: it grows as the square of a small difference, and
    /// adds up over independent items. The default suits probabilities and rates.
    fn distance(&self, one: &[f64], other: &[f64]) -> f64 {
        one.iter().zip(other).map(|(p, q)| (p.sqrt() - q.sqrt()).powi(2)).sum()
    }

    /// What to take off the log-likelihood of a maximum, for its resting on a few rows that happen
    /// to lie close, when ranking it among others. `sizes` are the classes' expected rows.
    fn spuriousness(&self, _numbers: &[f64], _sizes: &[f64]) -> f64 {
        0.0
    }

    fn scorer(&self, numbers: &[f64]) -> Box<dyn Scorer + '_>;

    /// Rewrites the `sums` of measurements that a class all but never has, which would collapse
    /// onto a stray row. `sizes` are the classes' expected rows.
    fn stand_in_for_unseen(
        &self,
        _: &Data<'_>,
        _sizes: &[f64],
        _numbers: &[f64],
        _sums: &mut [f64],
    ) {
    }

    /// Moves `numbers`, at which `sums` were taken, to their maximum.
    fn maximise(
        &self,
        sums: &[f64],
        pseudo_count: f64,
        names: &[String],
        numbers: &mut [f64],
    ) -> Result<()>;

    /// The absolute rounding error of the log-likelihood.
    fn rounding(&self, data: &Data<'_>) -> f64;

    /// Random numbers for all classes.
    fn start(&self, data: &Data<'_>, classes: usize, rng: &mut Generator) -> Vec<f64>;

    /// Writes the slope of each row's log density under one class, a line for each direction.
    /// Until then `slopes` may hold anything.
    fn slopes(
        &self,
        numbers: &[f64],
        cells: ArrayView2<'_, f64>,
        along: &[Direction],
        slopes: &mut ArrayRef2<f64>,
    );

    /// The lower triangle of `products` has just gained the sum of shares times products of slopes.
    /// Makes that the sum of shares times f'' / f, where f is a row's density under the class.
    fn bend(
        &self,
        numbers: &[f64],
        cells: ArrayView2<'_, f64>,
        shares: &[f64],
        along: &[Direction],
        products: &mut ArrayRef2<f64>,
    );

    /// Draws anew the answers that `row` has, from one class.
    fn draw(&self, numbers: &[f64], row: &mut [f64], rng: &mut Generator);

    /// Replaces each missing answer of `row` by its mean under one class, given the other answers,
    /// and writes its variance in the same place of `variances`.
    fn impute(&self, numbers: &[f64], row: &mut [f64], variances: &mut [f64]);

    /// Fills in the cells of a row that follow from the others.
    fn complete(&self, _row: &mut [f64]) {}

    /// How often each item of `row` was drawn, if the family's outcomes can be listed.
    fn trials(&self, _row: &[f64]) -> Option<f64> {
        None
    }
}

/// An emission prepared for a pass at some numbers. Scores and shares lie class after class.
pub(crate) trait Scorer {
    fn add_log_density(&mut self, cells: ArrayView2<'_, f64>, scores: &mut [f64]);

    /// Adds the rows that were just scored to `sums`, each by its share in each class.
    fn accumulate(&mut self, cells: ArrayView2<'_, f64>, shares: &[f64], sums: &mut [f64]);
}

/// A model's rows.
#[derive(Clone, Copy)]
pub(crate) struct Data<'a> {
    pub(crate) table: &'a Table,
    /// The column of the table at which this emission's cells begin.
    pub(crate) first: usize,
    pub(crate) weights: &'a [f64],
    pub(crate) total_weight: f64,
    /// What [`Emission::one_class`] gave, and the sums of all rows at those numbers.
    pub(crate) one_class: &'a [f64],
    pub(crate) totals: &'a [f64],
}

impl<'a> Data<'a> {
    /// One of this emission's columns in a dense table.
    pub(crate) fn line(&self, column: usize) -> &'a [f64] {
        let Table::Dense(lines) = self.table else { return &[] };
        line(lines.view(), self.first + column)
    }
}

/// What one number is called.
pub(crate) struct Label {
    pub(crate) name: String,
    /// Its line in the printed table, if it has one.
    pub(crate) heading: Option<String>,
    /// Whether three decimals suit it.
    pub(crate) is_proportion: bool,
}

/// The name of an item, or else its number from `first`.
pub(crate) fn name_or_number(names: &[String], index: usize, what: &str, first: usize) -> String {
    names.get(index).cloned().unwrap_or_else(|| format!("{what} {}", index + first))
}

/// Sets shares in proportion to counts, leaving them as they are if there is nothing to count.
#[inline]
pub(crate) fn share_out(shares: &mut [f64], counts: &[f64], pseudo_count: f64) {
    let total: f64 = counts.iter().map(|count| count + pseudo_count).sum();
    if total >= f64::MIN_POSITIVE {
        for (share, count) in shares.iter_mut().zip(counts) {
            *share = (count + pseudo_count) / total;
        }
    }
}

pub(crate) fn line<'a>(cells: ArrayView2<'a, f64>, column: usize) -> &'a [f64] {
    cells.index_axis_move(ndarray::Axis(0), column).to_slice().expect("lines are contiguous")
}
