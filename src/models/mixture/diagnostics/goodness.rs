//! Observed counts against expected ones.

use std::fmt;
use std::ops::Range;

use ndarray::Array1;

use super::strata::Strata;
use crate::data::column::Kind;
use crate::emission::mixed::parts::Product;
use crate::emission::normal::Normal;
use crate::error::{Error, Result, require_at_most};
use crate::models::mixture::families::family::Family;
use crate::models::mixture::fitting::likelihood::Likelihood;
use crate::models::mixture::model::Mixture;
use crate::numeric::special::chi_squared_tail;
use crate::report::text::{p_value_text, with_decimals};
use crate::{Fit, limits};

/// Tests of a mixture against the full table of answer patterns.
///
/// Rows are compared within groups that share their covariates and their number of trials.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct GoodnessOfFit {
    /// The likelihood-ratio statistic, 2 Σ observed ln(observed / expected).
    pub g2: f64,
    /// Pearson's statistic, Σ (observed - expected)² / expected.
    pub x2: f64,
    /// The table's free cells minus the rank of the model at a generic point, which is below its
    /// number of parameters if it is not identified. Answers that nobody gave make no cells.
    /// With constraints or dependent items they do, and the rank is that at the estimate.
    pub degrees_of_freedom: usize,
    /// The chi-squared p-value of `g2`, unless the table is sparse or has no degrees of freedom.
    pub g2_p_value: Option<f64>,
    /// The chi-squared p-value of `x2`, unless the table is sparse or has no degrees of freedom.
    pub x2_p_value: Option<f64>,
    /// Whether the expected counts are too small for the chi-squared distribution. With R the sum
    /// of their reciprocals, G² is too large by about R / 6 and the variance of X² by about R. The
    /// table is sparse if the first is above 0.3 standard deviations, or the second above a half.
    pub is_sparse: bool,
}

impl fmt::Display for GoodnessOfFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [g2, x2] = [self.g2, self.x2].map(|it| with_decimals(it, f.precision().unwrap_or(2)));
        write!(f, "G2 {g2}, X2 {x2}, df {}", self.degrees_of_freedom)?;
        match self.g2_p_value.zip(self.x2_p_value) {
            Some((g2, x2)) => write!(f, " ({} and {})", p_value_text(g2), p_value_text(x2)),
            None if self.degrees_of_freedom > 0 => {
                write!(f, " (the table is too sparse for p-values)")
            }
            None => Ok(()),
        }
    }
}

const TEST: &str = "the test of fit";

pub(crate) fn require_table(
    Likelihood { layout, patterns, counts, .. }: &Likelihood,
) -> Result<()> {
    counts.require_plain(TEST)?;
    let reason = "it needs a finite table of outcomes, as binary and categorical items or one \
                  binomial have; compare criteria, or test one more class";
    let trials = layout.emission.trials(&patterns.table.row(0));
    trials.map(drop).ok_or_else(|| Error::unavailable(TEST, reason))
}

impl<F: Family> Fit<Mixture<F>> {
    /// For each training row, how often the fit expects its answers among the subjects who have the
    /// same covariates, trials and exposure and who skipped the same items. It is zero for a row
    /// that answers nothing, and for one with a normal measurement, whose exact value has
    /// probability zero.
    pub fn expected_counts(&self) -> Array1<f64> {
        let (likelihood, params) = (&self.model().likelihood, &self.params().inner);
        let (patterns, mut expected) =
            (&likelihood.patterns, self.expected_of_patterns(&Strata::new(likelihood)));
        let is_normal = |&item: &usize| match params.emission_as::<Product>() {
            Some(product) => product.variables[item].kind == Kind::Normal,
            None => params.emission_as::<Normal>().is_some(),
        };
        for item in (0..self.model().items()).filter(is_normal) {
            let cells = patterns.table.cells(0..patterns.len());
            let measured =
                expected.iter_mut().zip(cells.row(item)).filter(|(_, cell)| !cell.is_nan());
            measured.for_each(|(count, _)| *count = 0.0);
        }
        let mut expected = patterns.for_rows(&expected);
        patterns.foreign_rows.iter().for_each(|&row| expected[row as usize] = 0.0);
        expected.into()
    }

    fn expected_of_patterns(&self, strata: &Strata) -> Vec<f64> {
        let densities = self.pass().densities();
        let expected =
            |(density, &group): (f64, &u32)| strata.totals[group as usize] * density.exp();
        densities.into_iter().zip(&strata.groups.of_row).map(expected).collect()
    }

    /// G² and X² with their degrees of freedom and p-values. For a sparse or incomplete table, see
    /// [`test_fit`](Self::test_fit).
    ///
    /// # Errors
    /// The fit is of a survey, the columns are neither all binary or categorical nor one binomial,
    /// answers are missing, the table has more than [`limits::TABLE_CELLS`] cells, or the model has
    /// more than [`limits::MATRIX_SIDE`] free parameters.
    pub fn goodness_of_fit(&self) -> Result<GoodnessOfFit> {
        let likelihood @ Likelihood { layout, patterns, counts, totals, .. } =
            &self.model().likelihood;
        require_table(likelihood)?;
        let seen =
            |item: &Range<usize>| totals[item.clone()].iter().filter(|&&count| count > 0.0).count();
        // A constraint can give a category a chance, though nobody chose it.
        let categories: Vec<usize> = match likelihood.is_exploratory() {
            true => layout.emission.simplexes().iter().map(seen).collect(),
            false => likelihood.categories(),
        };
        let possible_patterns: f64 = categories.iter().map(|&seen| seen as f64).product();
        let strata = Strata::new(likelihood);
        let of_stratum = |(&example, _): (&u32, _)| {
            let row = patterns.table.row(example as usize);
            layout.emission.trials(&row).filter(|_| !row.iter().any(|cell| cell.is_nan()))
        };
        let counted = strata.groups.examples.iter().zip(&strata.totals).filter(|it| *it.1 > 0.0);
        let Some(trials) = counted.map(of_stratum).collect::<Option<Vec<f64>>>() else {
            return Err(Error::unavailable(
                TEST,
                "answers are missing; `test_fit` allows for that",
            ));
        };
        let (groups, free_cells) =
            (trials.len(), (possible_patterns - 1.0) * trials.iter().sum::<f64>());
        if free_cells > limits::TABLE_CELLS as f64 {
            let reason = "the table has more than 1e9 cells; see the bivariate residuals";
            return Err(Error::unavailable(TEST, reason));
        }
        let free = self.free_parameters()?;
        require_at_most("the number of free parameters", free, limits::MATRIX_SIDE)?;

        // Cells that were never seen add just their expected counts, which is what remains of n.
        let (mut g2, mut x2, mut unseen) = (0.0, 0.0, counts.total_weight);
        let (mut reciprocals, mut unseen_cells) = (0.0, free_cells + groups as f64);
        for (&observed, expected) in counts.weights.iter().zip(self.expected_of_patterns(&strata)) {
            if observed > 0.0 {
                let expected = expected.max(1e-250);
                g2 += 2.0 * observed * (observed / expected).ln();
                x2 += (observed - expected).powi(2) / expected;
                unseen -= expected;
                reciprocals += expected.recip();
                unseen_cells -= 1.0;
            }
        }
        let (g2, x2) = (g2.max(0.0), x2 + unseen.max(0.0));
        let most_trials = trials.into_iter().fold(0.0, f64::max) as u64;
        let rank = match likelihood.is_exploratory() {
            true => super::rank::generic_rank(layout, &categories, groups, most_trials),
            false => self.identifiability()?.determined,
        };
        let degrees_of_freedom = (free_cells as usize).saturating_sub(rank);
        if unseen_cells > 0.0 {
            // They are taken to share what remains equally, which spares listing them.
            reciprocals += unseen_cells * unseen_cells / unseen.max(0.0);
        }
        let freedom = degrees_of_freedom.max(1) as f64;
        let is_sparse = reciprocals > freedom.min(1.8 * (2.0 * freedom).sqrt());
        let is_valid = degrees_of_freedom > 0 && !is_sparse;
        let [g2_p_value, x2_p_value] =
            [g2, x2].map(|it| is_valid.then(|| chi_squared_tail(it, freedom)));
        Ok(GoodnessOfFit { g2, x2, degrees_of_freedom, g2_p_value, x2_p_value, is_sparse })
    }
}
