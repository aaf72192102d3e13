//! What a model tells the runner, and the fit that owns one. Each names the other.

use std::fmt;
use std::sync::OnceLock;

use crate::Result;
use crate::em::inference::quantity::{Inference, Margins};
use crate::em::outcome::Run;
use crate::em::{Derived, Direction, Em, Information, Params, Search, Space};

/// A model that EM can fit. Three methods make one; [`space`](Self::space) is the first to add.
///
/// ```
/// use emboot::{Em, EmModel, Space};
///
/// /// Exponential lifetimes, some of them still running when the study ended.
/// struct Lifetimes { time_observed: f64, ended: f64, running: f64 }
///
/// impl EmModel for Lifetimes {
///     type Params = f64; // the mean lifetime
///     type Expectation = f64; // the total of all lifetimes
///
///     fn e_step(&self, mean: &f64) -> f64 {
///         self.time_observed + self.running * mean
///     }
///     fn m_step(&self, total: &f64, _current: &f64) -> emboot::Result<f64> {
///         Ok(total / (self.ended + self.running))
///     }
///     fn log_likelihood(&self, mean: &f64) -> f64 {
///         -self.ended * mean.ln() - self.time_observed / mean
///     }
///     fn space(&self) -> Option<Space> {
///         Some(Space::new().non_negative(1))
///     }
/// }
///
/// let model = Lifetimes { time_observed: 500.0, ended: 25.0, running: 75.0 };
/// let fit = Em::new().fit_from(model, 1.0)?;
/// assert!((fit.params() - 20.0).abs() < 1e-6);
/// assert!((fit.standard_errors()? - 4.0).abs() < 1e-5);
/// # Ok::<(), emboot::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an EM model",
    note = "a fit owns its model: pass it by value, or a clone of it, not a reference",
    note = "constructors return a `Result`: is a `?` missing?"
)]
pub trait EmModel: Sized {
    /// What is estimated.
    type Params: Params;

    /// What the E-step hands to the M-step, usually expected sufficient statistics.
    type Expectation;

    /// The expectation of the unseen data, given the seen data and `params`.
    fn e_step(&self, params: &Self::Params) -> Self::Expectation;

    /// Parameters that maximise the expected complete-data log-likelihood (plus the log prior), or
    /// that at least improve on `current`, as in generalised EM and ECM.
    ///
    /// # Errors
    /// Return [`Error::custom`](crate::Error::custom) to abandon this start.
    fn m_step(&self, expected: &Self::Expectation, current: &Self::Params) -> Result<Self::Params>;

    /// The log-likelihood of the seen data.
    fn log_likelihood(&self, params: &Self::Params) -> f64;

    /// The ranges of the parameters. Without it the runner takes plain EM steps, never shows the
    /// model a point that it did not produce itself, and offers no inference.
    fn space(&self) -> Option<Space> {
        None
    }

    /// Stores the E-step in `expected` and returns the log-likelihood. The runner calls this, so
    /// override it when one pass yields both. `expected` holds the last E-step, for reuse.
    fn e_step_into(&self, params: &Self::Params, expected: &mut Option<Self::Expectation>) -> f64 {
        *expected = Some(self.e_step(params));
        self.log_likelihood(params)
    }

    /// A log prior or penalty. The runner climbs its sum with the log-likelihood; information
    /// criteria use the log-likelihood alone.
    fn log_prior(&self, _params: &Self::Params) -> f64 {
        0.0
    }

    /// The number of observations, for BIC.
    fn observations(&self) -> Option<f64> {
        None
    }

    /// The absolute rounding error of the log-likelihood. State it only if large terms cancel,
    /// so that the error exceeds 1e-8 of the result.
    fn rounding(&self) -> f64 {
        0.0
    }

    /// Checks parameters and fills in whatever follows from their numbers. The runner calls it on
    /// the start and on the estimate.
    ///
    /// # Errors
    /// Whatever makes the parameters unfit for this model.
    fn prepare(&self, params: Self::Params) -> Result<Self::Params> {
        Ok(params)
    }

    /// Puts interchangeable labels in a standard order, after [`Em::fit`](crate::Em::fit).
    fn canonicalise(&self, _params: &mut Self::Params) {}

    /// The exact gradient of log-likelihood plus log prior, one entry for each flattened number.
    /// With it the information matrix takes a number of calls linear in the parameters.
    fn score(&self, _params: &Self::Params) -> Option<Vec<f64>> {
        None
    }

    /// The exact observed information along `directions`, replacing numerical derivatives.
    fn information(
        &self,
        _params: &Self::Params,
        _directions: &[Direction],
    ) -> Option<Information> {
        None
    }

    /// Functions of the parameters to carry through inference by the delta method. They follow
    /// the parameters' own numbers in [`Fit::estimates`], [`Fit::covariance`] and
    /// [`Params::arrange`], and [`Params::append_names`] may name them.
    fn derived(&self, _params: &Self::Params) -> Vec<Derived> {
        Vec::new()
    }

    /// Why `params` are not identified and what to do about it, in the model's own terms. It is
    /// called only for a fit that is not.
    fn diagnose(&self, _params: &Self::Params) -> Vec<String> {
        Vec::new()
    }

    /// Roughly how many multiplications [`information`](Self::information) takes. Printing a fit
    /// computes it only up to 2e9.
    fn information_cost(&self) -> Option<f64> {
        None
    }

    /// Writes the estimates, below the lines that every printed fit begins with.
    ///
    /// # Errors
    /// Those of the formatter.
    fn report(fit: &Fit<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fit.write_estimates(f)
    }
}

/// A model together with its estimate.
///
/// Printing it gives a report. That includes standard errors and the check of identifiability if
/// they have been asked for already, or are quick to compute: up to 20 free parameters and
/// 1e7 observations times parameters squared for numerical derivatives, and up to 300 and
/// [`EmModel::information_cost`] 2e9 for exact ones. Long tables are cut unless printed with
/// `{:#}`.
#[derive(Clone, Debug)]
pub struct Fit<M: EmModel, P = <M as EmModel>::Params> {
    pub(super) model: M,
    pub(crate) run: Run<P>,
    pub(super) search: Search,
    /// The settings that made it, which its refits share.
    pub(crate) settings: Em,
    pub(super) inference: OnceLock<Result<Inference>>,
    pub(super) closed_form: OnceLock<Result<Option<Margins>>>,
}
