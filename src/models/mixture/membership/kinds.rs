//! The two kinds of membership, behind one set of methods.

use std::ops::Range;

use ndarray::ArrayRef2;

use super::basis::Basis;
use super::covariates::Covariates;
use super::logit::Logit;
use crate::emission::contract::line;
use crate::error::{Result, require_size};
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
            _ => {
                let what = "the number of covariates in the parameters";
                require_size(what, other.covariates(), self.covariates())?;
            }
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
}
