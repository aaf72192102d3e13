//! The M-step, which refuses a class that has collapsed.
//!
//! The likelihood rises without limit as a class closes in on a few rows, on a tie or on a plane.
//! No ridge holds it back, for a ridge has units and biases every fit. The start is abandoned.

use super::shape::Normal;
use crate::emission::contract::{Data, name_or_number};
use crate::error::{Error, Result};
use crate::limits;
use crate::numeric::triangle::{self, place};
use crate::numeric::vector::add_scaled;

/// A variance that earlier columns explain but for this share has too few digits left.
const UNEXPLAINED: f64 = 1e-11;
/// A variance below this share of the pooled one is the rounding of a tie.
const TIGHTEST: f64 = 1e-26;
/// A mean that moves far leaves a variance as the difference of large numbers. Keeping this share
/// of the squared move covers their rounding, and vanishes at a maximum.
const CANCELLATION: f64 = 1e-13;

/// Makes a spread of a scatter: each entry's products, and the weight that they were summed over.
/// An entry that no cell bears on stays as it is.
fn divide(scatter: &[[f64; 2]], spread: &mut [f64]) {
    for (entry, &[products, size]) in spread.iter_mut().zip(scatter) {
        *entry = if size >= LEAST_SIZE { products / size } else { *entry };
    }
}

/// Below this, a share times a squared residual may underflow.
const LEAST_SIZE: f64 = 1e-150;

/// How a spread has collapsed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Collapse {
    Tie(usize),
    Plane(usize),
}

impl Normal {
    /// Moves `numbers`, at which `sums` were taken, to their maximum. Returns the pooled spread.
    pub(super) fn update(self, sums: &[f64], numbers: &mut [f64]) -> Vec<f64> {
        let (classes, len) = (self.classes(numbers.len()), self.spread_len());
        let (mut pooled, mut own) = (vec![[0.0; 2]; len], vec![[0.0; 2]; len]);
        for (class, sums) in sums.chunks_exact(sums.len() / classes).enumerate() {
            let [means, spread] = self.places(class, classes);
            self.centre(sums, &mut numbers[means], &mut own);
            add_scaled(pooled.as_flattened_mut(), 1.0, own.as_flattened());
            if !self.shape.is_shared() || class + 1 == classes {
                divide(if self.shape.is_shared() { &pooled } else { &own }, &mut numbers[spread]);
            }
        }
        let mut common = numbers[self.places(0, classes)[1].clone()].to_vec();
        divide(&pooled, &mut common);
        common
    }

    /// The same, unless a class collapses.
    pub(super) fn estimate(
        self,
        sums: &[f64],
        names: &[String],
        numbers: &mut [f64],
    ) -> Result<()> {
        let common = self.update(sums, numbers);
        let distinct = if self.shape.is_shared() { 1 } else { usize::MAX };
        for [means, spread] in self.each_class(numbers).take(distinct) {
            let Some(own) = self.collapse(means, spread, &common) else { continue };
            let everywhere = self.collapse(means, &common, &common);
            return Err(self.refusal(everywhere.unwrap_or(own), everywhere.is_some(), names));
        }
        Ok(())
    }

    /// Moves the `means` of a class, and writes its `scatter` about the new ones.
    fn centre(self, sums: &[f64], means: &mut [f64], scatter: &mut [[f64; 2]]) {
        scatter.fill([0.0; 2]);
        for (block, sums) in self.blocks().zip(sums.chunks_exact(self.sums_of_block())) {
            let (size, first) = (sums[0], |cell: usize| sums[place(cell + 1, 0)]);
            if size < LEAST_SIZE {
                continue;
            }
            for (i, mean) in means[block.columns].iter_mut().enumerate() {
                let step = first(i) / size;
                *mean += step;
                let entries = &mut scatter[block.entries.start + place(i, 0)..][..=i];
                for (j, entry) in entries.iter_mut().enumerate() {
                    *entry =
                        [entry[0] + (sums[place(i + 1, j + 1)] - step * first(j)), entry[1] + size];
                }
                entries[i][0] += CANCELLATION * step * first(i);
            }
        }
    }

    /// The first column at which `spread` has collapsed, if it has.
    pub(super) fn collapse(
        self,
        means: &[f64],
        spread: &[f64],
        pooled: &[f64],
    ) -> Option<Collapse> {
        let grain = |column: usize| {
            let rounding = (2.0 * f64::EPSILON * means[column]).powi(2);
            rounding.max(TIGHTEST * pooled[self.diagonal(column)]).max(LEAST_SIZE)
        };
        let variance = |column: usize| spread[self.diagonal(column)];
        let has_spread = |column: usize| variance(column) > grain(column);
        if let Some(column) = (0..self.width).find(|&column| !has_spread(column)) {
            return Some(Collapse::Tie(column));
        }
        let mut factor = self.is_correlated().then(|| spread.to_vec())?;
        triangle::factor(&mut factor, self.width);
        let is_free = |column: usize| {
            factor[place(column, column)].powi(2)
                > grain(column).max(UNEXPLAINED * variance(column))
        };
        (0..self.width).find(|&column| !is_free(column)).map(Collapse::Plane)
    }

    fn refusal(self, collapse: Collapse, is_everywhere: bool, names: &[String]) -> Error {
        let (Collapse::Tie(column) | Collapse::Plane(column)) = collapse;
        let problem = match (collapse, is_everywhere) {
            (Collapse::Tie(_), true) => {
                "is constant within every class; it has too few distinct values to be normal"
            }
            (Collapse::Plane(_), true) => {
                "is collinear with earlier columns in every class; remove it, or use a diagonal covariance"
            }
            (Collapse::Tie(_), false) => {
                "has zero variance in a class that collapsed onto one row or onto tied values; \
                 use fewer classes or a shared covariance, or treat ratings as categorical"
            }
            (Collapse::Plane(_), false) => {
                "is collinear with earlier columns in a class that collapsed onto too few \
                 distinct rows; use fewer classes, or a shared or diagonal covariance"
            }
        };
        degenerate(column, names, problem)
    }

    /// Each column's mean and variance, as the numbers of a class without correlations.
    pub(super) fn margins(self, data: &Data<'_>, names: &[String]) -> Result<Vec<f64>> {
        let mut numbers = vec![0.0; self.width + self.spread_len()];
        for column in 0..self.width {
            let seen = data.line(column).iter().zip(data.weights);
            let seen = seen.filter(|(cell, weight)| !cell.is_nan() && **weight > 0.0);
            let Some((&origin, _)) = seen.clone().next() else {
                return Err(degenerate(column, names, "is missing in every row; remove it"));
            };
            let moments = |origin: f64| {
                let sums = seen.clone().fold([0.0; 3], |[size, first, second], (cell, weight)| {
                    let residual = cell - origin;
                    [
                        size + weight,
                        first + weight * residual,
                        second + weight * residual * residual,
                    ]
                });
                [sums[1] / sums[0], sums[2] / sums[0]]
            };
            let mean = origin + moments(origin)[0];
            let variance = moments(mean)[1];
            if variance <= (2.0 * f64::EPSILON * mean).powi(2) {
                return Err(degenerate(column, names, "is constant; remove it"));
            }
            if !(limits::MAGNITUDE.powi(-2)..=limits::MAGNITUDE.powi(2)).contains(&variance) {
                let place = format!(
                    "the standard deviation of {}",
                    name_or_number(names, column, "column", 0)
                );
                return Err(Error::invalid(place, variance.sqrt(), "from 1e-60 to 1e60"));
            }
            numbers[column] = mean;
            let share = if self.shape.is_spherical() { self.width as f64 } else { 1.0 };
            numbers[self.width + self.diagonal(column)] += variance / share;
        }
        Ok(numbers)
    }
}

fn degenerate(column: usize, names: &[String], problem: &'static str) -> Error {
    Error::DegenerateColumn { column: name_or_number(names, column, "column", 0), problem }
}
