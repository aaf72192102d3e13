//! The two kinds of membership, behind one set of methods.

use std::ops::Range;

use ndarray::{Array2, ArrayRef2, Axis, Slice, aview1};

use super::basis::Basis;
use super::covariates::{Covariates, Subjects};
use super::logit::Logit;
use super::penalty::Penalty;
use crate::emission::contract::{line, share_out};
use crate::error::{Result, require_size};
use crate::numeric::tiles::tiles;
use crate::{Direction, Space};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Membership {
    /// Its numbers are the classes' weights.
    Weights,
    Logit(Logit),
}

impl Membership {
    pub(crate) fn logit(&self) -> Option<&Logit> {
        if let Self::Logit(logit) = self { Some(logit) } else { None }
    }

    pub(crate) fn basis(&self) -> Option<&Basis> {
        self.logit()?.basis.as_deref()
    }

    pub(crate) fn covariates(&self) -> usize {
        self.logit().map_or(0, |logit| logit.width - 1)
    }

    pub(crate) fn coefficients(&self, classes: usize) -> usize {
        self.logit().map_or(0, |logit| (classes - 1) * logit.width)
    }

    pub(crate) fn numbers(&self, classes: usize) -> usize {
        self.logit().map_or(classes, |_| self.coefficients(classes))
    }

    pub(crate) fn sums(&self, classes: usize) -> usize {
        self.coefficients(classes) * (self.coefficients(classes) + 1)
    }

    pub(crate) fn space(&self, classes: usize) -> Space {
        match self {
            Self::Weights => Space::new().simplex(classes),
            Self::Logit(_) => Space::new().real(self.coefficients(classes)),
        }
    }

    /// The numbers of `other` in this membership's terms.
    pub(crate) fn adopt(&self, other: &Self, numbers: &[f64]) -> Result<Vec<f64>> {
        let mut adopted = numbers.to_vec();
        match (self, other) {
            _ if self == other => {}
            (Self::Logit(Logit { width, .. }), Self::Weights) => {
                let log = |weight: &f64| weight.max(1e-10).ln();
                adopted = vec![0.0; self.coefficients(numbers.len())];
                let intercepts = adopted.iter_mut().step_by(*width).zip(&numbers[1..]);
                intercepts
                    .for_each(|(intercept, weight)| *intercept = log(weight) - log(&numbers[0]));
            }
            (Self::Logit(ours), Self::Logit(theirs)) if ours.width == theirs.width => {
                theirs.restore(&mut adopted);
                if let Some(basis) = &ours.basis {
                    adopted.chunks_exact_mut(ours.width).for_each(|line| basis.express(line));
                }
            }
            _ => require_size(
                "the number of covariates in the parameters",
                other.covariates(),
                self.covariates(),
            )?,
        }
        Ok(adopted)
    }

    /// The numbers once class `order[k]` has become class k.
    pub(crate) fn reordered(&self, numbers: &[f64], order: &[usize]) -> Vec<f64> {
        let Self::Logit(Logit { width, .. }) = *self else {
            return order.iter().map(|&class| numbers[class]).collect();
        };
        let of = move |class: usize, column| {
            class.checked_sub(1).map_or(0.0, |k| numbers[k * width + column])
        };
        let against_first =
            |&class: &usize| (0..width).map(move |column| of(class, column) - of(order[0], column));
        order[1..].iter().flat_map(against_first).collect()
    }

    /// The priors of `rows`: one for each class, or, class after class, one for each row.
    pub(crate) fn priors<'a>(
        &self,
        numbers: &'a [f64],
        covariates: &Covariates,
        rows: Range<usize>,
        memory: &'a mut Vec<f64>,
    ) -> &'a [f64] {
        let Self::Logit(logit) = self else { return numbers };
        logit.priors(numbers, covariates.of(rows), memory)
    }

    /// Each class's prior, averaged over the subjects.
    pub(crate) fn average_priors(
        &self,
        numbers: &[f64],
        subjects: &Subjects<'_>,
        averages: &mut [f64],
    ) {
        let Self::Logit(logit) = self else { return averages.copy_from_slice(numbers) };
        let (mut memory, mut sizes) = (Vec::new(), vec![0.0; averages.len()]);
        for tile in tiles(0..subjects.weights.len(), 1024) {
            let priors = logit.priors(numbers, subjects.covariates.of(tile.clone()), &mut memory);
            for (size, priors) in sizes.iter_mut().zip(priors.chunks_exact(tile.len())) {
                *size += aview1(priors).dot(&aview1(&subjects.weights[tile.clone()]));
            }
        }
        share_out(averages, &sizes, 0.0);
    }

    pub(crate) fn maximise(
        &self,
        subjects: &Subjects<'_>,
        [sizes, sums]: [&[f64]; 2],
        pseudo_count: f64,
        numbers: &mut [f64],
    ) {
        match self {
            Self::Weights => share_out(numbers, sizes, pseudo_count),
            Self::Logit(_) if numbers.is_empty() => {}
            Self::Logit(logit) => logit.improve(subjects, sums, numbers),
        }
    }

    /// The penalty on coefficients.
    pub(crate) fn log_prior(&self, numbers: &[f64], subjects: &Subjects<'_>) -> f64 {
        self.logit().map_or(0.0, |logit| Penalty::new(numbers, logit.width, subjects).log_prior())
    }

    /// Writes the slope of the log prior of `class` in each of `rows`, a line for each direction.
    pub(crate) fn slopes(
        &self,
        (covariates, rows): (&Covariates, Range<usize>),
        priors: &[f64],
        class: usize,
        along: &[Direction],
        slopes: &mut ArrayRef2<f64>,
    ) {
        for (along, mut slopes) in along.iter().zip(slopes.rows_mut()) {
            let Self::Logit(Logit { width, .. }) = self else {
                let own = along.moves().find(|&(weight, _)| weight == class);
                slopes.fill(own.map_or(0.0, |(_, sign)| sign / priors[class]));
                continue;
            };
            let (owner, values) =
                (along.rises / width + 1, line(covariates.of(rows.clone()), along.rises % width));
            for ((slope, prior), value) in
                slopes.iter_mut().zip(&priors[owner * rows.len()..]).zip(values)
            {
                *slope = (f64::from(owner == class) - prior) * value;
            }
        }
    }

    /// Minus the Hessian of the log priors and the penalty; none if priors are linear in the numbers.
    pub(crate) fn curvature(
        &self,
        numbers: &[f64],
        sums: &[f64],
        subjects: &Subjects<'_>,
    ) -> Option<Array2<f64>> {
        let penalty = Penalty::new(numbers, self.logit()?.width, subjects);
        let mut curvature = Logit::curvature(sums, numbers.len());
        penalty.add_curvature(&mut curvature);
        Some(curvature)
    }

    /// The gradients of the average priors and then of the coefficients as given, if those are not
    /// the numbers themselves.
    pub(crate) fn derived_gradients(
        &self,
        numbers: &[f64],
        sums: &[f64],
        total_weight: f64,
    ) -> Vec<Vec<f64>> {
        let Self::Logit(logit) = self else { return Vec::new() };
        // The curvature in a class's intercept is the gradient of the sum of its priors.
        let curvature = Logit::curvature(sums, numbers.len()) / total_weight;
        let others = curvature.slice_axis(Axis(0), Slice::new(0, None, logit.width as isize));
        // Restoring is linear, so its Jacobian is what it makes of unit vectors.
        let mut units = Array2::eye(numbers.len());
        logit.restore(units.as_slice_mut().unwrap_or_default());
        let first = -others.sum_axis(Axis(0));
        let gradients = [first.view()].into_iter().chain(others.rows()).chain(units.columns());
        gradients.map(|gradient| gradient.to_vec()).collect()
    }
}
