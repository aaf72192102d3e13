//! Tests of fit whose p-values come from tables simulated from the fit.

use std::fmt;

use super::saturated::statistics;
use crate::bootstrap::Bootstrap;
use crate::models::mixture::diagnostics::goodness::require_table;
use crate::models::mixture::diagnostics::residuals::BivariateResidual;
use crate::models::mixture::families::family::Family;
use crate::models::mixture::model::Mixture;
use crate::report::text::with_decimals;
use crate::{BootstrapTest, Fit, Result};

/// Tests of a mixture against the full table of answer patterns, by the parametric bootstrap.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct FitTest {
    /// The likelihood-ratio statistic's.
    pub g2: BootstrapTest,
    /// Pearson's. Prefer it where most patterns occur once.
    pub x2: BootstrapTest,
}

/// A [`BivariateResidual`] with its bootstrap p-value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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

impl<F: Family> Fit<Mixture<F>> {
    /// G² and X² with p-values for a table that may be sparse or incomplete.
    ///
    /// Each replicate draws new answers from this fit, keeping every subject's covariates, trials
    /// and skipped items, and is refitted from the estimate. With missing answers, the fit is
    /// compared with the saturated model fitted to the same rows. That model has a cell for each
    /// completion of a row, unless the row has more than 64. In a sparse table whose gaps depend
    /// on its answers, G² rejects too often: the [guide](crate::guide::refits) has figures.
    ///
    /// # Errors
    /// The columns are neither all binary or categorical nor one binomial; every row has more than
    /// 64 completions; and as for [`parametric_bootstrap`](Self::parametric_bootstrap).
    pub fn test_fit(&self, boot: &Bootstrap) -> Result<FitTest> {
        require_table(&self.model().likelihood)?;
        let both =
            |fit: &Self| statistics(&fit.model().likelihood, &fit.params().inner).map(Vec::from);
        let mut tests =
            self.simulated_tests(boot, || both(self), |data, _| both(&self.refitted(data)?))?;
        Ok(FitTest { x2: tests.swap_remove(1), g2: tests.swap_remove(0) })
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
        let tests =
            self.simulated_tests(boot, || figures(self), |data, _| figures(&self.refitted(data)?))?;
        let largest = tests[pairs.len()].statistic.replicates();
        let test = |pair: &BivariateResidual| ResidualTest {
            items: pair.items,
            residual: pair.residual,
            p_value: tests[pairs.partition_point(|&items| items < pair.items)].p_value,
            adjusted_p_value: BootstrapTest::share_as_large(pair.residual, largest),
        };
        Ok(observed.iter().map(test).collect())
    }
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
