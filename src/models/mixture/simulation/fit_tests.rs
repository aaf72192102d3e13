//! Tests of fit whose p-values come from tables simulated from the fit.

use std::fmt;

use ndarray::Array1;

use super::saturated::statistics;
use crate::bootstrap::{Bootstrap, Distribution, JointDistribution};
use crate::models::mixture::diagnostics::goodness::require_table;
use crate::models::mixture::diagnostics::residuals::BivariateResidual;
use crate::models::mixture::families::family::Family;
use crate::models::mixture::model::Mixture;
use crate::report::text::with_decimals;
use crate::{BootstrapTest, Fit, Generator, Result, Simulate};

/// Tests of a mixture against the full table of answer patterns, by the parametric bootstrap.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct FitTest {
    /// The likelihood-ratio statistic's.
    pub g2: BootstrapTest,
    /// Pearson's. Where a few unlikely rows rule it, it has little power.
    pub x2: BootstrapTest,
}

/// A [`BivariateResidual`] with its bootstrap p-value. It too is written as a flat row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ResidualTest {
    /// The two items.
    pub items: (usize, usize),
    /// Their residual.
    pub residual: f64,
    /// (b + 1) / (B + 1), where b of the B simulated residuals of this pair are as large.
    pub p_value: f64,
    /// The same, against the largest residual of each simulated table. It allows for the number
    /// of pairs.
    pub adjusted_p_value: f64,
}

#[cfg(feature = "serde")]
impl serde::Serialize for ResidualTest {
    fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        let Self { items, residual, p_value, adjusted_p_value: adjusted } = *self;
        let figures =
            [("residual", residual), ("p_value", p_value), ("adjusted_p_value", adjusted)];
        crate::models::mixture::diagnostics::residuals::write_pair(items, &figures, to)
    }
}

impl<F: Family> Fit<Mixture<F>> {
    /// G² and X² with p-values for a table that may be sparse or incomplete.
    ///
    /// Each replicate is [simulated](Simulate) from this fit, and refitted from the estimate. With
    /// missing answers, the fit is compared with the saturated model fitted to the same rows. That
    /// model has a cell for each completion of a row, unless the row has more than 64.
    ///
    /// Where a table has fewer than four subjects for each distinct row, the replicates of G² are
    /// corrected for coming from an estimate and not the truth, which takes a second simulation
    /// each. Give `boot` from 99 to 999 resamples.
    ///
    /// # Errors
    /// The columns are neither all binary or categorical nor one binomial; every row has more than
    /// 64 completions; and as for [`parametric_bootstrap`](Self::parametric_bootstrap).
    pub fn test_fit(&self, boot: &Bootstrap) -> Result<FitTest> {
        let likelihood = &self.model().likelihood;
        require_table(likelihood)?;
        let distinct = likelihood.counts.weights.iter().filter(|&&count| count > 0.0).count();
        let is_sparse = likelihood.counts.sample_size < 4.0 * distinct as f64;
        let figures = |fit: &Self| -> Result<_> {
            let [g2, x2] = statistics(&fit.model().likelihood, &fit.params().inner)?;
            Ok([g2, x2, fit.log_likelihood()])
        };
        let replicate = |data, rng: &mut Generator| {
            let refit = self.refitted(data)?;
            let mut found = figures(&refit)?.to_vec();
            if is_sparse {
                found.extend(figures(
                    &refit.refitted(refit.model().simulated(refit.params(), rng)?)?,
                )?);
            }
            Ok(found)
        };
        let observed = || Ok(figures(self)?.repeat(1 + usize::from(is_sparse)));
        let all = self.simulate_statistics(boot, observed, replicate)?;
        let g2 = if is_sparse { corrected(&all) } else { all[0].clone() };
        Ok(FitTest { g2: BootstrapTest::new(g2), x2: BootstrapTest::new(all[1].clone()) })
    }

    /// The [bivariate residuals](Self::bivariate_residuals), largest first, with p-values from
    /// tables simulated as in [`test_fit`](Self::test_fit). It suits every family.
    ///
    /// # Errors
    /// As for [`bivariate_residuals`](Self::bivariate_residuals) and
    /// [`parametric_bootstrap`](Self::parametric_bootstrap).
    pub fn test_residuals(&self, boot: &Bootstrap) -> Result<Vec<ResidualTest>> {
        let observed = self.bivariate_residuals()?;
        let mut pairs: Vec<_> = observed.iter().map(|pair| pair.items).collect();
        pairs.sort_unstable();
        // Each pair's residual, and then the largest.
        let figures = |fit: &Self| {
            let mut residuals = fit.bivariate_residuals()?;
            let largest = residuals.first().map_or(0.0, |pair| pair.residual);
            residuals.sort_unstable_by_key(|pair| pair.items);
            Ok(residuals.iter().map(|pair| pair.residual).chain([largest]).collect())
        };
        let all = self.simulate_statistics::<Vec<f64>>(
            boot,
            || figures(self),
            |data, _| figures(&self.refitted(data)?),
        )?;
        let p_value = |pair: &BivariateResidual, place: usize| {
            BootstrapTest::share_as_large(pair.residual, all[place].replicates())
        };
        let test = |pair: &BivariateResidual| ResidualTest {
            items: pair.items,
            residual: pair.residual,
            p_value: p_value(pair, pairs.partition_point(|&items| items < pair.items)),
            adjusted_p_value: p_value(pair, pairs.len()),
        };
        Ok(observed.iter().map(test).collect())
    }
}

/// In a sparse table G² follows how spread out the model is, and an estimate is less so than the
/// truth. So each replicate is moved, by regression, to the observed log-likelihood. The bias that
/// remains shows again in the step from the replicates to theirs, which are the last of `all`.
fn corrected(all: &JointDistribution) -> Distribution {
    let [g2, heights, next_g2, next_heights] = [&all[0], &all[2], &all[3], &all[5]];
    let with_observed = |of: &Distribution| {
        let values = Array1::from_iter(of.replicates().iter().copied().chain([of.estimate()]));
        &values - values.sum() / values.len() as f64
    };
    let (x, y) = (with_observed(heights), with_observed(g2));
    let slope = x.dot(&y) / (x.dot(&x) + 1e-6);
    let bias = g2.mean() - next_g2.mean() - slope * (heights.mean() - next_heights.mean());
    let shift = |height: &f64| bias - slope * (height - heights.estimate());
    g2.shifted(heights.replicates().iter().map(shift))
}

impl fmt::Display for FitTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, BootstrapTest { p_value, statistic }) in [("G2", &self.g2), ("X2", &self.x2)] {
            let observed = with_decimals(statistic.estimate(), f.precision().unwrap_or(2));
            writeln!(f, "{name} {observed}, p = {p_value:.4}")?;
        }
        write!(f, "{}", self.g2.statistic.heading())
    }
}
