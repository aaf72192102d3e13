//! What follows from the numbers of a class: densities, draws, distances and missing cells.

use std::iter::zip;

use ndarray::{Array2, Axis, aview1};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::shape::{Block, Normal};
use crate::numeric::algebra::invert_factor;
use crate::numeric::triangle::{self, entries_among, place};
use crate::numeric::vector::add_scaled;

/// The triangle that makes residuals independent, with variances of one.
pub(super) struct Whitener {
    side: usize,
    /// The inverse of the covariance's Cholesky factor. It is not finite if there is none.
    pub(super) inverse: Vec<f64>,
    /// Of the covariance.
    log_determinant: f64,
}

impl Whitener {
    pub(super) fn new(covariance: &[f64], side: usize) -> Self {
        let mut inverse = factor(covariance, side);
        let log_determinant = log_determinant(&inverse, side);
        invert_factor(&mut inverse, side);
        Self { side, inverse, log_determinant }
    }

    /// The log density at the mean.
    #[inline(always)]
    pub(super) fn peak(&self) -> f64 {
        -0.5 * (self.log_determinant + self.side as f64 * std::f64::consts::TAU.ln())
    }

    fn rows(&self) -> impl Iterator<Item = &[f64]> {
        (0..self.side).map(|row| &self.inverse[place(row, 0)..][..=row])
    }

    /// The whole inverse of the covariance, row after row.
    pub(super) fn precision(&self) -> Vec<f64> {
        let mut precision = vec![0.0; self.side * self.side];
        for row in self.rows() {
            for (line, &entry) in precision.chunks_exact_mut(self.side).zip(row) {
                add_scaled(line, entry, row);
            }
        }
        precision
    }
}

fn factor(covariance: &[f64], side: usize) -> Vec<f64> {
    let mut factor = covariance.to_vec();
    triangle::factor(&mut factor, side);
    factor
}

fn log_determinant(factor: &[f64], side: usize) -> f64 {
    (0..side).map(|row| 2.0 * factor[place(row, row)].ln()).sum()
}

fn log_volume(covariance: &[f64], side: usize) -> f64 {
    log_determinant(&factor(covariance, side), side)
}

fn inner(left: &[f64], right: &[f64]) -> f64 {
    zip(left, right).map(|(a, b)| a * b).sum()
}

/// The whole inverse of the covariance among the `seen` variables.
pub(super) fn precision_among(covariance: &[f64], seen: &[usize]) -> Vec<f64> {
    let among: Vec<f64> = entries_among(seen).map(|at| covariance[at]).collect();
    Whitener::new(&among, seen.len()).precision()
}

impl Normal {
    /// What draws anew the cells that a row has, from one class.
    pub(crate) fn sampler<R: Rng + ?Sized>(
        self,
        numbers: &[f64],
    ) -> impl Fn(&mut [f64], &mut R) + use<R> {
        let (means, spread) = numbers.split_at(self.width);
        let factors: Vec<f64> =
            self.blocks().flat_map(|own| factor(&spread[own.entries], own.columns.len())).collect();
        let means = means.to_vec();
        move |row, rng| {
            let noise: Vec<f64> = row.iter().map(|_| rng.sample(StandardNormal)).collect();
            for (column, cell) in row.iter_mut().enumerate().filter(|(_, cell)| !cell.is_nan()) {
                let residual = match self.is_correlated() {
                    true => inner(&factors[place(column, 0)..], &noise[..=column]),
                    false => factors[column] * noise[column],
                };
                *cell = means[column] + residual;
            }
        }
    }

    /// The mean and the variance of each missing cell, given the others.
    pub(super) fn condition(self, numbers: &[f64], row: &mut [f64], variances: &mut [f64]) {
        let (means, spread) = numbers.split_at(self.width);
        for block in self.blocks() {
            let (first, covariance) = (block.columns.start, &spread[block.entries]);
            if !row[block.columns.clone()].iter().any(|cell| cell.is_nan()) {
                continue;
            }
            // With the seen cells first, a factor's rows hold each missing cell's regression.
            let mut order: Vec<usize> = (0..block.columns.len()).collect();
            order.sort_by_key(|at| row[first + at].is_nan());
            let among: Vec<f64> = entries_among(&order).map(|at| covariance[at]).collect();
            let (factor, mut white) = (factor(&among, order.len()), Vec::new());
            for (rank, column) in order.into_iter().map(|at| first + at).enumerate() {
                let (known, own) = factor[place(rank, 0)..][..=rank].split_at(white.len());
                let explained = inner(known, &white);
                if row[column].is_nan() {
                    (row[column], variances[column]) = (means[column] + explained, inner(own, own));
                } else {
                    white.push((row[column] - means[column] - explained) / own[0]);
                }
            }
        }
    }

    /// Replaces `lines` by residuals that are independent and of unit variance in a class of these
    /// means and this spread. A missing cell is taken at its mean.
    pub(super) fn whiten(self, [means, spread]: [&[f64]; 2], lines: &mut Array2<f64>) {
        for (mut line, mean) in zip(lines.rows_mut(), means) {
            line.mapv_inplace(|cell| if cell.is_nan() { 0.0 } else { cell - mean });
        }
        let rows = lines.ncols();
        let cells = lines.as_slice_mut().expect("lines are contiguous");
        for block in self.blocks() {
            let inverse = Whitener::new(&spread[block.entries], block.columns.len()).inverse;
            for at in (0..block.columns.len()).rev() {
                let (earlier, own) = cells[block.columns.start * rows..].split_at_mut(at * rows);
                own[..rows].iter_mut().for_each(|cell| *cell *= inverse[place(at, at)]);
                let factors = zip(earlier.chunks_exact(rows), &inverse[place(at, 0)..]);
                for (line, &factor) in factors.filter(|(_, factor)| **factor != 0.0) {
                    add_scaled(&mut own[..rows], factor, line);
                }
            }
        }
    }

    /// The log determinant of a spread's matrix.
    pub(super) fn log_volume(self, spread: &[f64]) -> f64 {
        self.blocks().map(|own| log_volume(&spread[own.entries], own.columns.len())).sum()
    }

    /// Adds `factor` times the products of `gaps` to a spread, as far as the shape holds them.
    pub(super) fn add_square(self, gaps: &[f64], factor: f64, spread: &mut [f64]) {
        let factor = factor / if self.shape.is_spherical() { self.width as f64 } else { 1.0 };
        for Block { columns, entries } in self.blocks() {
            let gaps = &gaps[columns];
            for (row, gap) in gaps.iter().enumerate() {
                add_scaled(
                    &mut spread[entries.start + place(row, 0)..],
                    factor * gap,
                    &gaps[..=row],
                );
            }
        }
    }

    /// Twice Bhattacharyya's distance.
    pub(super) fn distance_between(self, one: &[f64], other: &[f64]) -> f64 {
        let [(means, one), (others, other)] = [one, other].map(|all| all.split_at(self.width));
        let middle: Vec<f64> = zip(one, other).map(|(a, b)| 0.5 * (a + b)).collect();
        let mut gaps = aview1(others).to_owned().insert_axis(Axis(1));
        self.whiten([means, &middle], &mut gaps);
        let ends = self.log_volume(one) + self.log_volume(other);
        0.25 * gaps.pow2().sum() + self.log_volume(&middle) - 0.5 * ends
    }

    /// For each block of d columns, d + 2 times the Kullback-Leibler divergence of each small
    /// class's covariance from the pooled one. It grows only with the logarithm of a class's
    /// tightness, so a class that is truly tight outweighs it.
    pub(super) fn unevenness(self, numbers: &[f64], sizes: &[f64]) -> f64 {
        if self.shape.is_shared() {
            return 0.0;
        }
        let (mut pooled, total) = (vec![0.0; self.spread_len()], sizes.iter().sum::<f64>());
        for ([_, spread], size) in self.each_class(numbers).zip(sizes) {
            add_scaled(&mut pooled, size / total, spread);
        }
        let of_blocks = self.blocks().map(|block| {
            let side = block.columns.len();
            let pooled = Whitener::new(&pooled[block.entries.clone()], side);
            let precision = pooled.precision();
            let divergences = self.each_class(numbers).zip(sizes).map(|([_, spread], size)| {
                // Chance can flatten a few rows, or a sliver of many. Twice as many go free, so
                // that the likelihood alone ranks maxima whose classes are all large.
                let few = (3.0 * (side + 1) as f64).max(0.15 * total / sizes.len() as f64);
                let own = &spread[block.entries.clone()];
                let product = |at: usize| precision[at] * own[place(at / side, at % side)];
                let trace: f64 = (0..side * side).map(product).sum();
                let log_ratio = log_volume(own, side) - pooled.log_determinant;
                (2.0 - size / few).clamp(0.0, size.min(1.0))
                    * 0.5
                    * (trace - side as f64 - log_ratio)
            });
            (side + 2) as f64 * divergences.sum::<f64>()
        });
        of_blocks.sum()
    }
}
