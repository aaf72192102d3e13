//! Class priors that depend on covariates: a multinomial logit against the first class.
//!
//! Coefficients lie class by class from the second, each an intercept and then slopes. Every sum
//! here is of residuals or divergences, which are exactly zero for a row whose class is certain, so
//! a remote covariate costs no digits.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use linfa_linalg::cholesky::SolveCInplace;
use ndarray::{Array2, ArrayView2, Axis, aview1};

use super::basis::Basis;
use super::covariates::Subjects;
use super::penalty::Penalty;
use super::sums::{TILE, Tile};
use crate::emission::contract::line;
use crate::numeric::algebra::mirror;
use crate::numeric::tiles::{aligned, tiles};
use crate::numeric::vector::{add_scaled, ln_in_place, multiply, weighted_softmax};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Logit {
    /// Coefficients of each class, the intercept included.
    pub(crate) width: usize,
    /// The basis that they refer to, unless it is the covariates as given.
    pub(crate) basis: Option<Arc<Basis>>,
}

impl Logit {
    /// Turns coefficients into those of the covariates as given.
    pub(crate) fn restore(&self, coefficients: &mut [f64]) {
        if let Some(basis) = &self.basis {
            coefficients.chunks_exact_mut(self.width).for_each(|line| basis.restore(line));
        }
    }

    /// The priors of some rows, class after class.
    pub(crate) fn priors<'a>(
        &self,
        coefficients: &[f64],
        covariates: ArrayView2<'_, f64>,
        memory: &'a mut Vec<f64>,
    ) -> &'a mut [f64] {
        let (classes, rows) = (coefficients.len() / self.width + 1, covariates.ncols());
        let (odds, rest) = aligned(memory, (classes + 2) * rows).split_at_mut(classes * rows);
        let slopes: Vec<&[f64]> = (1..self.width).map(|column| line(covariates, column)).collect();
        odds[..rows].fill(0.0);
        dispatch!(Level::new(), simd => {
            for first in (0..rows - rows % 32).step_by(32) {
                write_odds(coefficients, &slopes, first..first + 32, &mut odds[rows..]);
            }
            write_odds(coefficients, &slopes, rows - rows % 32..rows, &mut odds[rows..]);
            weighted_softmax(simd, odds, &[], rest.split_at_mut(rows).into());
        });
        odds
    }

    /// Adds some rows to the expected log-likelihood's curvature, a line for each coefficient, and
    /// to its gradient, which is one more line.
    pub(crate) fn accumulate(
        &self,
        subjects: &Subjects<'_>,
        rows: Range<usize>,
        [priors, shares]: [&[f64]; 2],
        sums: &mut [f64],
    ) {
        for tile in tiles(0..rows.len(), TILE) {
            let own = rows.start + tile.start..rows.start + tile.end;
            let [priors, shares] = [priors, shares]
                .map(|all| all.chunks_exact(rows.len()).map(|line| &line[tile.clone()]).collect());
            let (covariates, weights) =
                (subjects.covariates.of(own.clone()), &subjects.weights[own]);
            let tile = Tile { covariates, weights, priors, shares };
            dispatch!(Level::new(), simd => tile.add_to(simd, sums));
        }
    }

    /// Each class's prior, summed over the subjects.
    pub(crate) fn sizes(&self, coefficients: &[f64], subjects: &Subjects<'_>) -> Vec<f64> {
        let (mut memory, mut sizes) = (Vec::new(), vec![0.0; coefficients.len() / self.width + 1]);
        for tile in tiles(0..subjects.weights.len(), 1024) {
            let priors =
                self.priors(coefficients, subjects.covariates.of(tile.clone()), &mut memory);
            for (size, priors) in sizes.iter_mut().zip(priors.chunks_exact(tile.len())) {
                *size += aview1(priors).dot(&aview1(&subjects.weights[tile.clone()]));
            }
        }
        sizes
    }

    /// Minus the Hessian in `sums`, without the penalty.
    pub(crate) fn curvature(sums: &[f64], size: usize) -> Array2<f64> {
        let mut curvature = Array2::from_shape_fn((size, size), |(i, j)| sums[i * size + j]);
        mirror(&mut curvature);
        curvature
    }

    /// The gradient of each coefficient as given, in a column. Restoring is linear, so that is what
    /// it makes of unit vectors.
    pub(crate) fn restoring(&self, size: usize) -> Array2<f64> {
        let mut units = Array2::eye(size);
        self.restore(units.as_slice_mut().unwrap_or_default());
        units
    }

    /// One Newton step on the expected log-likelihood of the classes, shortened until it ascends.
    pub(crate) fn improve(&self, subjects: &Subjects<'_>, sums: &[f64], current: &mut [f64]) {
        let size @ 1.. = current.len() else { return };
        let (mut curvature, gradient) = (Self::curvature(sums, size), &sums[size * size..]);
        let penalty = Penalty::new(current, self.width, subjects);
        penalty.add_curvature(&mut curvature);
        let slope = Array2::from_shape_fn((size, 1), |(i, _)| gradient[i] - penalty.pull(i));
        let Ok(mut step) = curvature.solvec_into(slope) else { return };

        let reach_of = |own: ArrayView2<f64>| {
            own.iter().zip(&subjects.covariates.reaches).map(|(b, z)| b.abs() * z).sum()
        };
        let mut reach =
            step.axis_chunks_iter(Axis(0), self.width).map(reach_of).fold(0.0, f64::max);
        while step.sum().is_finite() && reach.is_finite() {
            let next: Vec<f64> = current.iter().zip(&step).map(|(b, change)| b + change).collect();
            let gain = || {
                let prior =
                    Penalty::new(&next, self.width, subjects).log_prior() - penalty.log_prior();
                step.iter().zip(gradient).map(|(change, slope)| change * slope).sum::<f64>() + prior
                    - self.divergence(subjects, current, &next)
            };
            // While no log-odds moves by more than 1/2 the curvature stays within a factor e of
            // its present value, too little to overshoot, so the check can be skipped.
            if reach <= 0.5 || gain() > 0.0 {
                return current.copy_from_slice(&next);
            }
            step /= 2.0;
            reach /= 2.0;
        }
    }

    /// The Kullback-Leibler divergence between two sets of priors, summed over the subjects.
    fn divergence(&self, subjects: &Subjects<'_>, from: &[f64], to: &[f64]) -> f64 {
        let [mut first, mut second] = [Vec::new(), Vec::new()];
        let of_tile = |tile: Range<usize>| {
            let before = self.priors(from, subjects.covariates.of(tile.clone()), &mut first);
            let ratios = self.priors(to, subjects.covariates.of(tile.clone()), &mut second);
            for (ratio, &p) in ratios.iter_mut().zip(&*before) {
                *ratio = if p > 0.0 { *ratio / p } else { 1.0 }.min(1e290);
            }
            let weights = &subjects.weights[tile];
            before.chunks_exact_mut(weights.len()).for_each(|p| multiply(p, weights));
            dispatch!(Level::new(), simd => ln_in_place(simd, ratios));
            let term = |(&share, log): (&f64, &f64)| if share > 0.0 { -share * log } else { 0.0 };
            before.iter().zip(&*ratios).map(term).sum::<f64>()
        };
        tiles(0..subjects.weights.len(), TILE).map(of_tile).sum()
    }
}

/// The log-odds of at most 32 `rows` in each later class, which are summed in registers.
#[inline(always)]
fn write_odds(coefficients: &[f64], covariates: &[&[f64]], rows: Range<usize>, odds: &mut [f64]) {
    let (all, len) = (covariates[0].len(), rows.end - rows.start);
    let (mut place, mut rest) = (rows.start, coefficients);
    while let Some((own, later)) = rest.split_at_checked(covariates.len() + 1) {
        let mut sums = [own[0]; 32];
        for (&slope, values) in own[1..].iter().zip(covariates) {
            add_scaled(&mut sums, slope, &values[rows.start..][..len]);
        }
        odds[place..][..len].copy_from_slice(&sums[..len]);
        (place, rest) = (place + all, later);
    }
}
