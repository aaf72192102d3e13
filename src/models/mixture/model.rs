//! A mixture as an [`EmModel`].

use std::fmt;

use super::family::{Family, Kind};
use super::passes::ExpectedCounts;
use super::{Mixture, MixtureParams};
use crate::{Derived, Direction, EmModel, Fit, Generator, Information, RandomStart, Result, Space};

impl<F: Family> EmModel for Mixture<F> {
    type Params = MixtureParams<F>;
    type Expectation = ExpectedCounts;

    fn e_step(&self, params: &Self::Params) -> ExpectedCounts {
        let mut expected = ExpectedCounts::default();
        self.core.expect(&params.inner, &mut expected);
        expected
    }

    fn e_step_into(&self, params: &Self::Params, expected: &mut Option<ExpectedCounts>) -> f64 {
        self.core.expect(&params.inner, expected.get_or_insert_default())
    }

    fn m_step(&self, expected: &ExpectedCounts, current: &Self::Params) -> Result<Self::Params> {
        self.core.maximise(expected, &current.inner).map(MixtureParams::from_inner)
    }

    /// It includes binomial coefficients but no multinomial coefficient for the table. It is minus
    /// infinity for parameters of another shape or with other codes, for which the M-step then
    /// returns the error. To score held-out rows, use the parameters' `predict`.
    fn log_likelihood(&self, params: &Self::Params) -> f64 {
        self.e_step_into(params, &mut None)
    }

    fn space(&self) -> Option<Space> {
        Some(self.core.space())
    }

    fn log_prior(&self, params: &Self::Params) -> f64 {
        self.core.log_prior(&params.inner)
    }

    /// The total count of the rows that answer anything.
    fn observations(&self) -> Option<f64> {
        Some(self.core.total)
    }

    /// Each answer, or each trial, brings a probability that is good to about one rounding.
    fn rounding(&self) -> f64 {
        4.0 * f64::EPSILON * self.core.margins.iter().sum::<f64>()
    }

    fn prepare(&self, params: Self::Params) -> Result<Self::Params> {
        let mut adopted = self.core.adopt(&params.inner)?.into_owned();
        self.core.average_priors(&mut adopted);
        Ok(MixtureParams::from_inner(adopted))
    }

    /// Orders classes by descending weight.
    fn canonicalise(&self, params: &mut Self::Params) {
        let weights = &params.inner.weights;
        let mut order: Vec<usize> = (0..weights.len()).collect();
        order.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        params.inner_mut().reorder(&order);
    }

    fn information(&self, params: &Self::Params, directions: &[Direction]) -> Option<Information> {
        super::information::information(
            &self.core,
            &*self.core.adopt(&params.inner).ok()?,
            directions,
        )
    }

    fn derived(&self, params: &Self::Params) -> Vec<Derived> {
        let adopted = self.core.adopt(&params.inner);
        adopted
            .ok()
            .and_then(|params| super::information::derived(&self.core, &params))
            .unwrap_or_default()
    }

    fn diagnose(&self, params: &Self::Params) -> Vec<String> {
        let adopted = self.core.adopt(&params.inner);
        adopted.map(|params| super::findings::findings(&self.core, &params)).unwrap_or_default()
    }

    fn information_cost(&self) -> Option<f64> {
        let free = self.core.space().free_parameters() as f64;
        Some(self.core.table.patterns() as f64 * free * (free + 100.0))
    }

    fn report(fit: &Fit<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        super::report::write(fit, f)
    }
}

impl<F: Family> RandomStart for Mixture<F> {
    fn random_start(&self, rng: &mut Generator) -> Self::Params {
        MixtureParams::from_inner(self.core.random_start(rng))
    }

    /// One class has one maximum. So, as a ridge, has a single item without covariates.
    fn has_one_maximum(&self) -> bool {
        let is_saturated = F::KIND != Kind::Binomial && self.items() == 1;
        self.classes() == 1
            || (is_saturated && self.core.covariates().is_none() && self.core.pseudo_count == 0.0)
    }
}
