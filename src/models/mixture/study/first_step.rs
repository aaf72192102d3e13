//! What a later step takes from a fit: each row's assigned class, how often that is wrong, and how
//! uncertain that is.
//!
//! An estimate's error is, to first order, a weighted sum over rows. Each row moves it directly,
//! through the table of errors D, and through the first step's estimate, on which D rests. Summing
//! all three before taking the variance keeps their covariances, and follows any design.

use std::mem::take;
use std::sync::Arc;

use linfa_linalg::qr::QR;
use ndarray::{Array2, Array3, Axis, Slice, aview1};

use super::classification::Classification;
use crate::data::linearised::Linearised;
use crate::data::survey::Sampling;
use crate::error::{Error, Result, require, require_at_most};
use crate::models::mixture::families::family::Family;
use crate::models::mixture::fitting::information::{ClassSlopes, Derivatives};
use crate::models::mixture::fitting::likelihood::Likelihood;
use crate::models::mixture::fitting::pass::Scored;
use crate::models::mixture::membership::kinds::Membership;
use crate::models::mixture::model::Mixture;
use crate::models::mixture::parameters::layout::Layout;
use crate::models::mixture::parameters::values::Parameters;
use crate::numeric::algebra::{Entries, add_products};
use crate::numeric::tiles::tiles;
use crate::{Fit, Survey, limits};

pub(super) struct FirstStep<'a> {
    likelihood: &'a Likelihood,
    derivatives: Derivatives<'a>,
    inverse_information: Array2<f64>,
    /// The class of each pattern.
    assigned: Vec<usize>,
    pub(super) classification: Classification,
    /// The inverse of its `probabilities`, which are D.
    pub(super) correction: Array2<f64>,
    pub(super) sampling: Sampling,
}

const WHAT: &str = "a three-step analysis";

impl<'a> FirstStep<'a> {
    pub(super) fn of<F: Family>(fit: &'a Fit<Mixture<F>>) -> Result<Self> {
        let classes = fit.model().classes();
        require(classes > 1, "the number of classes to compare", classes as f64, "at least 2")?;
        if !fit.is_identified()? {
            return Err(Error::NotIdentified(fit.identifiability()?.clone()));
        }
        let (likelihood, params, (_, directions)) =
            (&fit.model().likelihood, &fit.params().inner, fit.information()?);
        let derivatives = Derivatives::new(likelihood, params, directions)
            .ok_or_else(|| Error::unavailable(WHAT, "the fit has no exact scores"))?;

        // By the answers alone, so that, given the class, nothing else bears on the assignment.
        let plain =
            Arc::new(Layout { membership: Membership::Weights, ..Layout::clone(&params.layout) });
        let plain =
            Parameters::assemble(&plain, params.weights(), params.emission(), params.weights());
        let assigned = likelihood.pass(&plain).modal_classes();
        let classification = Classification::new(fit.pass(), &likelihood.counts.weights, &assigned);
        let Classification { counts, probabilities, .. } = &classification;
        if let Some(class) = counts.sum_axis(Axis(0)).iter().position(|&size| size == 0.0) {
            let reason = format!("class {class} is no row's likeliest; use fewer classes");
            return Err(Error::unavailable(WHAT, reason));
        }
        let correction = probabilities.qr().and_then(|it| it.inverse()).map_err(Error::custom)?;

        let Likelihood { patterns, counts, .. } = likelihood;
        let mut sampling = counts
            .sampling()
            .cloned()
            .map_or_else(|| Survey::new().applied(patterns.rows(), counts.of_rows.clone()), Ok)?;
        for (weight, &pattern) in sampling.weights.iter_mut().zip(&patterns.of_row) {
            *weight *= f64::from(counts.weights[pattern as usize] > 0.0);
        }
        Ok(Self {
            likelihood,
            derivatives,
            inverse_information: fit.inverse_information()?,
            assigned,
            classification,
            correction,
            sampling,
        })
    }

    pub(super) fn classes(&self) -> usize {
        self.correction.nrows()
    }

    pub(super) fn rows(&self) -> usize {
        self.sampling.weights.len()
    }

    fn pattern(&self, row: usize) -> usize {
        self.likelihood.patterns.of_row[row] as usize
    }

    pub(super) fn assigned(&self, row: usize) -> usize {
        self.assigned[self.pattern(row)]
    }

    /// Room for the slopes of so many estimates in D.
    pub(super) fn slopes(&self, estimates: usize) -> Result<Array3<f64>> {
        require_at_most("the number of estimates", estimates, limits::MATRIX_SIDE)?;
        let (classes, groups) = (self.classes(), self.sampling.sizes.len());
        let size = self.assigned.len().max(groups).max(classes * classes).saturating_mul(estimates);
        require_at_most("distinct rows times estimates", size, limits::STORED_NUMBERS / 4)?;
        Ok(Array3::zeros((estimates, classes, classes)))
    }

    /// The covariance of estimates with these `slopes`. `direct` writes a row's own effect on each.
    pub(super) fn covariance(
        &self,
        slopes: Array3<f64>,
        direct: impl Fn(usize, &mut [f64]),
    ) -> Result<Array2<f64>> {
        let indirect = self.indirect_effects(slopes)?;
        let design = Linearised::new(self.sampling.clone(), |row| row as u32, self.rows());
        let (mut sums, mut own) = (design.sums(indirect.nrows()), vec![0.0; indirect.nrows()]);
        for rows in tiles(0..self.rows(), 512) {
            let mut effects = Array2::zeros((own.len(), rows.len()));
            for (at, row) in rows.clone().enumerate() {
                direct(row, &mut own);
                let (pattern, root) = (self.pattern(row), self.sampling.total(row).sqrt());
                for (line, own) in own.iter_mut().enumerate() {
                    effects[[line, at]] = (take(own) + indirect[[line, pattern]]) * root;
                }
            }
            design.add(rows, &effects, &mut sums);
        }
        Ok(design.variance(sums))
    }

    /// What each pattern does to the estimates through D, which is its rows' share of the sums of
    /// posteriors J. Those depend on the first step's estimate, which the pattern's score moves.
    fn indirect_effects(&self, mut slopes: Array3<f64>) -> Result<Array2<f64>> {
        let (Classification { counts, probabilities, .. }, weights) =
            (&self.classification, &self.likelihood.counts.weights);
        slopes -= &(&slopes * probabilities).sum_axis(Axis(2)).insert_axis(Axis(2));
        slopes /= &counts.sum_axis(Axis(1)).insert_axis(Axis(1));
        let (estimates, pass) = (slopes.len_of(Axis(0)), self.derivatives.pass());
        let slope_of = |scored: &Scored<'_>, class: usize| {
            let assigned = &self.assigned[scored.patterns.clone()];
            Array2::from_shape_fn((estimates, assigned.len()), |(estimate, at)| {
                slopes[[estimate, class, assigned[at]]]
            })
        };

        let (mut effects, mut in_first_step) = (
            Array2::zeros((estimates, weights.len())),
            Array2::zeros((self.inverse_information.nrows(), estimates)),
        );
        let memory = &mut Default::default();
        pass.visit(0..weights.len(), 512, |scored| {
            let mut own = effects.slice_axis_mut(Axis(1), Slice::from(scored.patterns.clone()));
            (0..self.classes()).for_each(|class| {
                own += &(slope_of(&scored, class) * scored.posteriors.row(class))
            });
            // A posterior's slope is itself times its class's slope less their average.
            self.derivatives.scores(
                &scored,
                memory,
                |ClassSlopes { class, places, slopes, shares, .. }| {
                    let factors = (slope_of(&scored, class) - &own) * aview1(shares).sqrt();
                    let mut sums = Array2::zeros((places.len(), estimates));
                    add_products(&slopes, &factors, Entries::All, &mut sums);
                    places.iter().zip(sums.rows()).for_each(|(&place, sums)| {
                        in_first_step.row_mut(place).scaled_add(1.0, &sums)
                    });
                },
            );
        });
        let per_score = self.inverse_information.dot(&in_first_step);
        pass.visit(0..weights.len(), 512, |scored| {
            let roots = aview1(&weights[scored.patterns.clone()]).sqrt();
            let moved = per_score.t().dot(&self.derivatives.scores(&scored, memory, |_| {}))
                / (roots + f64::MIN_POSITIVE);
            effects.slice_axis_mut(Axis(1), Slice::from(scored.patterns)).scaled_add(1.0, &moved);
        });
        Ok(effects)
    }
}
