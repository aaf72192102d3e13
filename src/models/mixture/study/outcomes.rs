//! An outcome's mean in each class, by the weights of Bolck, Croon and Hagenaars.

use std::fmt;

use ndarray::{Array, Array1, Array2, Axis, Dimension, Ix1, Ix2};

use super::first_step::FirstStep;
use crate::data::labels::{Numbering, require_distinct};
use crate::data::number::exactly;
use crate::error::{Error, Result, require_at_most, require_each, require_level};
use crate::models::mixture::families::family::Family;
use crate::models::mixture::model::Mixture;
use crate::numeric::special::student_quantile;
use crate::report::estimates::{Estimate, Estimates};
use crate::{Cell, Fit, Label, WaldTest, limits};

/// How an outcome that took no part in the fit differs between its classes.
///
/// Each row is assigned to its likeliest class and weighted by the inverse of the classification
/// table, which undoes the errors of assignment. The classes never move. Standard errors carry the
/// uncertainty of the fit, and follow its [`Survey`](crate::Survey) if it has one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DistalOutcome<D: Dimension = Ix1> {
    /// The mean in each class, or, for labels, their shares: classes by `labels`.
    pub means: Array<f64, D>,
    /// Their standard errors.
    pub standard_errors: Array<f64, D>,
    /// Empty for a number.
    pub labels: Vec<String>,
    /// The p-value of `test`, or NaN if that is an error.
    pub p_value: f64,
    /// The test that the outcome is the same in all classes, or why there is none: a design may have
    /// too few clusters for so many contrasts.
    pub test: Result<WaldTest>,
    /// The p-value of that test for each two classes, not adjusted for their number, or NaN.
    pub pairwise_p_values: Array2<f64>,
    /// Rows whose outcome is missing. They still inform the classification table.
    pub skipped_rows: usize,
    design_freedom: Option<f64>,
    /// For labels, the variance of a share p in each class, over p (1 - p). Zero for a number.
    binomial_factors: Array1<f64>,
}

impl<F: Family> Fit<Mixture<F>> {
    /// The mean of an outcome in each class. It has one cell a row, and `None` or NaN is missing.
    ///
    /// # Errors
    /// A wrong length, an infinite cell or a constant outcome; one class; a fit that is not
    /// identified, or has a class that is no row's likeliest or has no outcomes.
    pub fn distal_means(&self, outcome: impl IntoIterator<Item: Cell>) -> Result<DistalOutcome> {
        let cells = self.read_outcome(outcome.into_iter().map(|cell| cell.answer()), "finite")?;
        let first = FirstStep::of(self)?;
        // In a unit and about an origin of its own, where sums keep their digits.
        let counted = cells.iter().enumerate().filter(|&(row, _)| first.sampling.total(row) > 0.0);
        let (least, most) = counted.fold((f64::MAX, f64::MIN), |(least, most), (_, &cell)| {
            (cell.min(least), cell.max(most))
        });
        let (origin, unit) =
            (least / 2.0 + most / 2.0, (most / 2.0 - least / 2.0).max(f64::MIN_POSITIVE));
        let value = |cell, _| (cell - origin) / unit;
        let mut found = by_class(&first, &cells, (Ix1(first.classes()), Vec::new()), value)?;
        found.means = found.means * unit + origin;
        found.standard_errors *= unit;
        Ok(found)
    }

    /// The share of each label of an outcome in each class. The correction can push a share below
    /// zero: it is then reported as zero, and the class's others are scaled to sum to one.
    ///
    /// # Errors
    /// More than [`limits::CATEGORIES`] labels, two that differ only by letter case or outer spaces,
    /// and as for [`distal_means`](Self::distal_means).
    pub fn distal_shares(
        &self,
        outcome: impl IntoIterator<Item: Label>,
    ) -> Result<DistalOutcome<Ix2>> {
        let mut numbering = Numbering::default();
        let levels = outcome.into_iter().map(|cell| numbering.level(cell));
        let mut levels = self.read_outcome(levels, "a label")?;
        let labels = numbering.finish(&mut levels);
        require_at_most("the number of an outcome's labels", labels.len(), limits::CATEGORIES)?;
        require_distinct("outcome", &labels, &levels)?;
        let (first, value) = (FirstStep::of(self)?, |level, at| f64::from(level == at as f64));
        let mut found =
            by_class(&first, &levels, (Ix2(first.classes(), labels.len()), labels), value)?;
        found.means.mapv_inplace(|share| share.max(0.0));
        found.means /= &found.means.sum_axis(Axis(1)).insert_axis(Axis(1));
        Ok(found)
    }

    fn read_outcome(&self, cells: impl Iterator<Item = f64>, kind: &str) -> Result<Vec<f64>> {
        let cells = exactly("the length of the outcome", self.model().rows(), cells)?;
        let expected = format!("{kind}, or missing");
        require_each("the outcome of row", &cells, &expected, |cell| !cell.is_infinite())?;
        Ok(cells)
    }
}

/// The means of `value(cell, column)`, for a column a label or else one.
fn by_class<D: Dimension>(
    first: &FirstStep<'_>,
    cells: &[f64],
    (shape, labels): (D, Vec<String>),
    value: impl Fn(f64, usize) -> f64,
) -> Result<DistalOutcome<D>> {
    let (classes, width, correction) = (first.classes(), labels.len().max(1), &first.correction);
    let is_seen = |&row: &usize| !cells[row].is_nan() && first.sampling.total(row) > 0.0;
    let seen = || (0..cells.len()).filter(is_seen);
    let [mut sizes, mut squares] = [(); 2].map(|()| Array1::<f64>::zeros(classes));
    let mut totals = Array2::<f64>::zeros((classes, width));
    for row in seen() {
        let (assigned, weight) = (first.assigned(row), first.sampling.total(row));
        sizes[assigned] += weight;
        squares[assigned] += weight * first.sampling.weights[row];
        (0..width)
            .for_each(|column| totals[[assigned, column]] += weight * value(cells[row], column));
    }
    let refusal = |reason: String| Err(Error::unavailable("the outcome's mean", reason));
    let sizes = sizes.dot(correction);
    if let Some(class) = (0..classes).find(|&class| !(squares[class] > 0.0 && sizes[class] > 0.0)) {
        return refusal(format!("too few rows of class {class} have the outcome"));
    }
    if seen().zip(seen().skip(1)).all(|(row, next)| cells[row] == cells[next]) {
        return refusal("the outcome is constant, which leaves nothing to test".into());
    }
    let means = correction.t().dot(&totals) / sizes.view().insert_axis(Axis(1));

    let (factors, mut slopes) = (correction / &sizes, first.slopes(classes * width)?);
    for ((at, other, assigned), slope) in slopes.indexed_iter_mut() {
        let gap = means[[at / width, at % width]] - means[[other, at % width]];
        *slope = factors[[assigned, at / width]] * sizes[other] * gap;
    }
    let covariance = first.covariance(slopes, |row, effects| {
        let assigned = first.assigned(row);
        for (((class, column), mean), effect) in
            means.indexed_iter().zip(effects).filter(|_| is_seen(&row))
        {
            *effect = factors[[assigned, class]] * (value(cells[row], column) - mean);
        }
    })?;

    // The last label's share follows from the others'.
    let (design_freedom, free) = (first.sampling.degrees_of_freedom(), width.max(2) - 1);
    let means = means.into_flat();
    let test = |base: usize, others: &[usize]| {
        let places = |line: usize| [others[line / free], base].map(|at| at * width + line % free);
        let gap = |line, of: &dyn Fn(usize) -> f64| of(places(line)[0]) - of(places(line)[1]);
        let gaps = Array1::from_shape_fn(others.len() * free, |line| gap(line, &|at| means[at]));
        let entry = |(i, j)| gap(i, &|a| gap(j, &|b| covariance[[a, b]]));
        WaldTest::new(&gaps, Array2::from_shape_fn((gaps.len(), gaps.len()), entry), design_freedom)
    };
    let overall = test(0, &(1..classes).collect::<Vec<_>>());
    let p_value_of = |test: &Result<WaldTest>| test.as_ref().map_or(f64::NAN, |test| test.p_value);
    let mut pairwise_p_values = Array2::ones((classes, classes));
    for (a, b) in (0..classes).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let p_value = p_value_of(&test(a, &[b]));
        (pairwise_p_values[[a, b]], pairwise_p_values[[b, a]]) = (p_value, p_value);
    }
    let shaped = |all: Array1<f64>| all.into_shape_with_order(shape.clone()).map_err(Error::custom);
    Ok(DistalOutcome {
        binomial_factors: squares.dot(&correction.pow2()) / sizes.pow2()
            * f64::from(!labels.is_empty()),
        means: shaped(means)?,
        standard_errors: shaped(covariance.diag().mapv(|variance| variance.max(0.0).sqrt()))?,
        labels,
        p_value: p_value_of(&overall),
        test: overall,
        pairwise_p_values,
        skipped_rows: cells.iter().filter(|cell| cell.is_nan()).count(),
        design_freedom,
    })
}

impl<D: Dimension> DistalOutcome<D> {
    /// The means as a table with Wald intervals, or the shares with score intervals, which for
    /// certain classes in a plain sample are Wilson's.
    ///
    /// # Errors
    /// The level is not between 0 and 1.
    pub fn estimates(&self, level: f64) -> Result<Estimates> {
        self.table(level, |class, label| match label {
            None => format!("mean in class {class}"),
            Some(label) => format!("P({label} | class {class})"),
        })
    }

    fn table(
        &self,
        level: f64,
        name: impl Fn(usize, Option<&String>) -> String,
    ) -> Result<Estimates> {
        require_level(level)?;
        let reach =
            -student_quantile((1.0 - level) / 2.0, self.design_freedom.unwrap_or(f64::INFINITY));
        let row = |(at, (&mean, &error)): (usize, (&f64, &f64))| {
            let width = self.labels.len().max(1);
            let (class, label) = (at / width, self.labels.get(at % width));
            // The values within reach, if the variance moves with a share as a binomial's does.
            let pull = reach * reach * self.binomial_factors[class];
            let lean = pull * (0.5 - mean);
            let (arm, most) =
                (lean.hypot((1.0 + pull).sqrt() * reach * error), label.map_or(f64::MAX, |_| 1.0));
            let end = |arm: f64| {
                Some(
                    (mean + (lean + arm) / (1.0 + pull))
                        .clamp(label.map_or(f64::MIN, |_| 0.0), most),
                )
            };
            Estimate {
                standard_error: Some(error),
                lower: end(-arm),
                upper: end(arm),
                ..Estimate::new(name(class, label), mean)
            }
        };
        Ok(Estimates::new(
            level,
            self.means.iter().zip(&self.standard_errors).enumerate().map(row).collect(),
        ))
    }
}

impl<D: Dimension> fmt::Display for DistalOutcome<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |class: usize, label: Option<&String>| {
            format!("Class {}: {}", class + 1, label.map_or("mean", |label| label))
        };
        self.table(0.95, name).map_err(|_| fmt::Error)?.fmt(f)?;
        let test = self.test.as_ref().map_or_else(Error::to_string, WaldTest::to_string);
        writeln!(f, "The same in all classes: {test}")?;
        match self.skipped_rows {
            0 => Ok(()),
            rows => writeln!(f, "Rows with no outcome: {rows}"),
        }
    }
}
