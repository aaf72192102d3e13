//! Tests whose null distribution is simulated from a fit.

use std::fmt;

use super::abilities::Simulate;
use super::supply::require_simulation;
use crate::bootstrap::{Bootstrap, Distribution, Output, Resampling};
use crate::report::text::with_decimals;
use crate::{EmModel, Error, Fit, Generator, Result, StopReason};

/// A test that rejects for large values of a statistic, by the parametric bootstrap.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct BootstrapTest {
    /// (b + 1) / (B + 1), where b of the B replicates are at least the observed statistic.
    pub p_value: f64,
    /// Its estimate is the observed statistic, and its replicates are those of data simulated from
    /// the null fit.
    pub statistic: Distribution,
}

impl BootstrapTest {
    pub(crate) fn new(statistic: Distribution) -> Self {
        Self {
            p_value: Self::share_as_large(statistic.estimate(), statistic.replicates()),
            statistic,
        }
    }

    /// The statistics are on the scale of chi-squared, and only as exact as the fits behind them.
    pub(crate) fn share_as_large(observed: f64, replicates: &[f64]) -> f64 {
        let least = observed - 1e-6 * observed.max(1.0);
        let as_large = replicates.iter().filter(|&&value| value >= least).count();
        (as_large + 1) as f64 / (replicates.len() + 1) as f64
    }
}

impl fmt::Display for BootstrapTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let observed = with_decimals(self.statistic.estimate(), f.precision().unwrap_or(2));
        writeln!(f, "Statistic {observed}, p = {:.4}", self.p_value)?;
        write!(f, "{}", self.statistic.heading())
    }
}

impl<M: Simulate<Params: Send + Sync> + Sync> Fit<M> {
    /// Tests this fit against a larger model that holds it, by the parametric bootstrap. It stays
    /// valid where the chi-squared distribution does not, as for one more component or a variance
    /// of zero.
    ///
    /// `larger` gets a fit of this model, to the data or to data simulated from this fit, and
    /// fits the larger model to the same data. Both log-likelihoods must keep the same constants.
    /// Failed replicates are left out and counted. The [guide](crate::guide::refits) has an example.
    ///
    /// # Errors
    /// A fit that has not converged; a scheme in `boot`; a model that cannot simulate; a failure of
    /// `larger` on the data, or a fit from it that is plainly worse; fewer than two replicates.
    pub fn likelihood_ratio_test<N: EmModel>(
        &self,
        boot: &Bootstrap,
        larger: impl Fn(&Self) -> Result<Fit<N>> + Sync,
    ) -> Result<BootstrapTest> {
        let ratio = |null: &Self| null.likelihood_ratio(&larger(null)?);
        let observed = || match ratio(self)? {
            ratio if ratio > -0.01 => Ok(ratio.max(0.0)),
            ratio => {
                let expected = "0 or more: the larger model must hold this one, with the same \
                                constants in its log-likelihood, and reach its maximum";
                Err(Error::invalid("the likelihood ratio", ratio, expected))
            }
        };
        let replicate = |data, _: &mut Generator| Ok(ratio(&self.refitted(data)?)?.max(0.0));
        self.simulate_statistics(boot, observed, replicate).map(BootstrapTest::new)
    }

    /// Twice the gain in log-likelihood. A loss is rounding or a missed optimum.
    pub(crate) fn likelihood_ratio<N: EmModel>(&self, larger: &Fit<N>) -> Result<f64> {
        match [self.stop_reason(), larger.stop_reason()].contains(&StopReason::Observer) {
            true => Err(Error::Stopped),
            false => Ok(2.0 * (larger.log_likelihood() - self.log_likelihood())),
        }
    }

    /// The fit of other data, from this estimate.
    pub(crate) fn refitted(&self, data: M) -> Result<Self> {
        let start = (M::habits().start)(self.model(), self.params())?;
        self.refit_settings().fit_from(data, start)
    }

    /// The distribution of an `observed` statistic, whose `replicate` is that of simulated data.
    pub(crate) fn simulate_statistics<O: Output>(
        &self,
        boot: &Bootstrap,
        observed: impl FnOnce() -> Result<O>,
        replicate: impl Fn(M, &mut Generator) -> Result<O> + Sync,
    ) -> Result<O::Result> {
        let (model, estimate) = (self.model(), self.params());
        boot.validate()?;
        self.require_converged()?;
        require_simulation(model, estimate, boot)?;
        boot.clone().skip_failures().simulate(
            Ok(observed()?),
            (Resampling::Parametric, None),
            || (),
            |(), _, rng| replicate(model.simulated(estimate, rng)?, rng),
        )
    }
}
