//! What any fit can tell without inference.

use std::sync::OnceLock;

use crate::em::outcome::Run;
use crate::em::{Em, EmModel, Fit, Search, Space, StopReason};
use crate::error::{Error, Result};

impl<M: EmModel> Fit<M> {
    pub(crate) fn new(model: M, run: Run<M::Params>, search: Search, settings: Em) -> Self {
        let (inference, closed_form) = (OnceLock::new(), OnceLock::new());
        Self { model, run, search, settings, inference, closed_form }
    }

    /// The estimate.
    pub fn params(&self) -> &M::Params {
        &self.run.params
    }

    /// The model that was fitted.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The model and the estimate.
    pub fn into_parts(self) -> (M, M::Params) {
        (self.model, self.run.params)
    }

    /// The log-likelihood at the estimate, without any prior.
    pub fn log_likelihood(&self) -> f64 {
        self.run.log_likelihood
    }

    /// The log-likelihood at the winning start and after each of its iterations.
    pub fn trace(&self) -> &[f64] {
        &self.run.trace
    }

    /// How many times the winning start moved.
    pub fn iterations(&self) -> usize {
        self.run.trace.len() - 1
    }

    /// How many points the winning start evaluated, itself and rejected ones included.
    pub fn e_steps(&self) -> usize {
        self.run.e_steps
    }

    /// Why the winning start ended.
    pub fn stop_reason(&self) -> StopReason {
        self.run.reason
    }

    /// Whether the stop rule was met.
    pub fn converged(&self) -> bool {
        self.run.reason == StopReason::Converged
    }

    /// What all the starts found.
    pub fn search(&self) -> &Search {
        &self.search
    }

    /// The number of free parameters, those on a boundary included.
    ///
    /// # Errors
    /// The model declares no [`Space`].
    pub fn free_parameters(&self) -> Result<usize> {
        Ok(declared_space(&self.model)?.free_parameters())
    }

    /// Akaike's criterion, -2 log L + 2 p.
    ///
    /// # Errors
    /// The model declares no [`Space`].
    pub fn aic(&self) -> Result<f64> {
        self.criterion(2.0)
    }

    /// The Bayesian information criterion, -2 log L + p ln n.
    ///
    /// # Errors
    /// The model declares no [`Space`] or no [`observations`](EmModel::observations).
    pub fn bic(&self) -> Result<f64> {
        match self.model.observations() {
            Some(observations) if observations > 0.0 => self.criterion(observations.ln()),
            _ => Err(Error::unavailable("BIC", "the model gives no positive `observations`")),
        }
    }

    pub(crate) fn criterion(&self, penalty: f64) -> Result<f64> {
        Ok(penalty * self.free_parameters()? as f64 - 2.0 * self.log_likelihood())
    }

    pub(crate) fn require_converged(&self) -> Result<()> {
        if self.converged() {
            return Ok(());
        }
        Err(Error::NotConverged {
            iterations: self.iterations(),
            log_likelihood: self.log_likelihood(),
        })
    }
}

pub(super) fn declared_space(model: &impl EmModel) -> Result<Space> {
    model.space().ok_or_else(|| Error::unavailable("inference", "the model declares no `space`"))
}
