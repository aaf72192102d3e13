//! A mixture as an [`EmModel`].

use std::fmt;

use super::information::{Derivatives, derived};
use super::pass::ExpectedCounts;
use crate::models::mixture::diagnostics::identifiability::reasons;
use crate::models::mixture::families::family::Family;
use crate::models::mixture::model::Mixture;
use crate::models::mixture::parameters::typed::MixtureParams;
use crate::models::mixture::report;
use crate::{Derived, Direction, EmModel, Fit, Information, Result, Space};

impl<F: Family> EmModel for Mixture<F> {
    type Params = MixtureParams<F>;
    type Expectation = ExpectedCounts;

    fn e_step(&self, params: &Self::Params) -> ExpectedCounts {
        self.likelihood.expected(&params.inner)
    }

    fn e_step_into(&self, params: &Self::Params, expected: &mut Option<ExpectedCounts>) -> f64 {
        self.likelihood.expect(&params.inner, expected.get_or_insert_default())
    }

    fn m_step(&self, expected: &ExpectedCounts, _current: &Self::Params) -> Result<Self::Params> {
        self.likelihood
            .maximise(expected, self.likelihood.pseudo_count)
            .map(MixtureParams::from_inner)
    }

    /// It includes binomial coefficients but no multinomial coefficient for the table. It is minus
    /// infinity for parameters of another shape or with other codes, for which the M-step then
    /// returns the error. To score held-out rows, use the parameters' `predict`.
    fn log_likelihood(&self, params: &Self::Params) -> f64 {
        self.likelihood.log_likelihood(&params.inner)
    }

    fn space(&self) -> Option<Space> {
        Some(self.likelihood.space())
    }

    fn log_prior(&self, params: &Self::Params) -> f64 {
        self.likelihood.log_prior(&params.inner)
    }

    /// The total count of the rows that answer anything.
    fn observations(&self) -> Option<f64> {
        Some(self.likelihood.counts.sample_size)
    }

    fn rounding(&self) -> f64 {
        self.likelihood.layout.emission.rounding(&self.likelihood.data())
    }

    fn prepare(&self, params: Self::Params) -> Result<Self::Params> {
        self.likelihood.prepare(&params.inner).map(MixtureParams::from_inner)
    }

    /// Orders classes by descending weight, unless constraints have given them their places.
    fn canonicalise(&self, params: &mut Self::Params) {
        if self.likelihood.constraints.is_some() {
            return;
        }
        let weights = params.inner.weights();
        let mut order: Vec<usize> = (0..weights.len()).collect();
        order.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        *params = MixtureParams::from_inner(params.inner.reordered(&order));
    }

    fn score(&self, params: &Self::Params) -> Option<Vec<f64>> {
        self.likelihood.multinomial_score(&params.inner)
    }

    fn information(&self, params: &Self::Params, directions: &[Direction]) -> Option<Information> {
        Some(Derivatives::new(&self.likelihood, &params.inner, directions)?.information())
    }

    fn derived(&self, params: &Self::Params) -> Vec<Derived> {
        derived(&self.likelihood, &params.inner).unwrap_or_default()
    }

    fn diagnose(&self, params: &Self::Params) -> Vec<String> {
        let adopted = params.inner.adopted_by(&self.likelihood.layout);
        adopted.map(|params| reasons(&self.likelihood, &params)).unwrap_or_default()
    }

    fn information_cost(&self) -> Option<f64> {
        let free = self.likelihood.layout.space().free_parameters() as f64;
        Some(self.likelihood.patterns.len() as f64 * free * (free + 100.0))
    }

    fn report(fit: &Fit<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        report::write(fit, f)
    }
}
