//! What a model supplies to be fitted again.

use std::fmt;

use crate::data::survey::Sampling;
use crate::{Caveat, EmModel, Generator, Result};

/// A model whose rows can count any number of times, as [`Fit::bootstrap`](crate::Fit::bootstrap)
/// needs. The [guide](crate::guide::refits) has an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be fitted to a resample of its rows",
    note = "implement `emboot::Reweight`, or `emboot::Simulate` for the parametric bootstrap"
)]
pub trait Reweight: EmModel {
    /// How often each row was observed. A row is whatever is independent of the others, such as
    /// one subject with all their visits.
    fn frequencies(&self) -> Vec<f64>;

    /// The same model of the same rows, in which each counts as often as its entry of `weights`.
    /// Those take the place of the frequencies, and may be zero or fractions.
    ///
    /// # Errors
    /// Weights that leave nothing to fit. That refit is left out and counted.
    fn reweighted(&self, weights: &[f64]) -> Result<Self>;

    /// Gives interchangeable components of `refit` the labels that they have in `estimate`. A
    /// refit climbs from the estimate, so they change places only if they overlap.
    fn match_labels(&self, _refit: &mut Self::Params, _estimate: &Self::Params) {}

    #[doc(hidden)]
    fn habits() -> Habits<Self> {
        Habits::default()
    }

    #[doc(hidden)]
    fn pooling(&self) -> Option<Pooling<'_, Self>> {
        None
    }
}

/// A model that can draw data like its own, as
/// [`Fit::parametric_bootstrap`](crate::Fit::parametric_bootstrap) and
/// [`Fit::likelihood_ratio_test`](crate::Fit::likelihood_ratio_test) need.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot draw new data",
    note = "implement `emboot::Simulate`"
)]
pub trait Simulate: EmModel + Clone {
    /// The same model of new data drawn from `params`, with the same size, covariates and whatever
    /// else the model takes as given.
    ///
    /// # Errors
    /// Data that cannot be drawn or fitted. That replicate is left out and counted.
    fn simulated(&self, params: &Self::Params, rng: &mut Generator) -> Result<Self>;

    /// As [`Reweight::match_labels`], for simulated data.
    fn match_labels(&self, _refit: &mut Self::Params, _estimate: &Self::Params) {}

    #[doc(hidden)]
    fn habits() -> Habits<Self> {
        Habits::default()
    }
}

/// Writes an estimate with an error and a caveat for each figure.
type Report<P> = fn(&P, &[f64], &[Option<Caveat>], &mut fmt::Formatter<'_>) -> fmt::Result;

/// Any figures whose maximum is at infinity, and parameters in which those that users read are that.
type Limit<M, P> = fn(&M, &P) -> Option<(Vec<usize>, P)>;

/// What this crate's own models know about their refits.
#[derive(Clone, Debug)]
pub struct Habits<M: EmModel, P = <M as EmModel>::Params> {
    /// Where refits begin, given the estimate.
    pub(crate) start: fn(&M, &P) -> Result<P>,
    pub(crate) limit: Limit<M, P>,
    /// In place of the table of estimates.
    pub(crate) report: Option<Report<P>>,
}

impl<M: EmModel> Default for Habits<M> {
    fn default() -> Self {
        Self { start: |_, estimate| Ok(estimate.clone()), limit: |_, _| None, report: None }
    }
}

/// A model with other weights. Given a generator, weights of cells are shared among their rows.
pub(crate) type Reweigh<M> = fn(&M, &[f64], Option<&mut Generator>) -> Result<M>;

/// Equal rows merged into cells, whose order does not depend on that of the rows.
#[derive(Debug)]
pub struct Pooling<'a, M> {
    /// Of the cells.
    pub(crate) frequencies: &'a [f64],
    /// Unless its rows are independent and of equal weight.
    pub(crate) survey: Option<&'a Sampling>,
    pub(crate) by_cells: Reweigh<M>,
    pub(crate) by_rows: Reweigh<M>,
}
