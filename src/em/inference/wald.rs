//! Wald tests of several parameters at once.

use std::fmt;

use ndarray::{Array1, Array2, ArrayRef1};
use rustc_hash::FxHashMap;
use statrs::function::beta::checked_beta_reg;

use crate::em::inference::quantity::{Inference, Quantity, length};
use crate::em::inference::rank::{FLAT_REACH, Spread};
use crate::em::params::names_of;
use crate::em::{EmModel, Fit, Information};
use crate::error::{Error, Result, require, require_at_most};
use crate::limits;
use crate::numeric::special::chi_squared_tail;
use crate::report::estimates::Caveat;
use crate::report::text::{p_value_text, with_decimals};

/// A linear equation among the rows of [`Fit::estimates`], for [`Fit::wald_test`] to test or
/// [`with_constraints`](crate::models::Mixture::with_constraints) to impose. A name alone stands for
/// "this is zero".
#[derive(Clone, Debug, PartialEq)]
pub struct Hypothesis {
    pub(crate) terms: Vec<(String, f64)>,
    pub(crate) total: f64,
}

impl Hypothesis {
    /// An estimate has this value.
    pub fn fixed(name: &str, value: f64) -> Self {
        Self::linear([(name, 1.0)], value)
    }

    /// Two estimates are equal.
    pub fn equal(first: &str, second: &str) -> Self {
        Self::linear([(first, 1.0), (second, -1.0)], 0.0)
    }

    /// The named estimates, each times its factor, add up to `total`.
    pub fn linear<'a>(terms: impl IntoIterator<Item = (&'a str, f64)>, total: f64) -> Self {
        Self {
            terms: terms.into_iter().map(|(name, factor)| (name.into(), factor)).collect(),
            total,
        }
    }

    /// How far the `named` estimates are from it, and the size of its terms.
    fn difference(&self, named: &FxHashMap<&str, &Quantity>) -> Result<(Quantity, f64)> {
        require(self.total.is_finite(), "the total of a hypothesis", self.total, "finite")?;
        let (mut sum, mut size) =
            (Quantity::new(-self.total, (f64::NEG_INFINITY, f64::INFINITY)), 0.0);
        for (name, factor) in &self.terms {
            require(factor.is_finite(), &format!("the factor of {name}"), *factor, "finite")?;
            let unknown = || refusal(format!("no estimate is named {name:?}"));
            let term = named.get(name.as_str()).ok_or_else(unknown)?;
            if term.caveat == Some(Caveat::OnBoundary) {
                return Err(refusal(format!("{name} is on a boundary")));
            }
            sum.value += factor * term.value;
            sum.slopes.extend(term.slopes.iter().map(|&(along, slope)| (along, factor * slope)));
            size += (factor * term.value).abs();
        }
        Ok((sum, size))
    }
}

impl<S: AsRef<str>> From<S> for Hypothesis {
    fn from(name: S) -> Self {
        Self::fixed(name.as_ref(), 0.0)
    }
}

/// The result of a Wald test.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct WaldTest {
    /// The squared distance from the hypotheses, in standard errors. Where the covariance has d
    /// degrees of freedom, it is multiplied by (d - q + 1) / (d q) for q hypotheses, to follow F.
    pub statistic: f64,
    /// How many of the hypotheses do not follow from the others.
    pub degrees_of_freedom: usize,
    /// For an F test, d - q + 1.
    pub denominator_degrees_of_freedom: Option<f64>,
    /// From the chi-squared or the F distribution.
    pub p_value: f64,
}

fn refusal(reason: impl Into<String>) -> Error {
    Error::unavailable("the Wald test", reason)
}

impl WaldTest {
    /// Tests that `differences`, which have that `covariance`, are all zero.
    pub(crate) fn new(
        differences: &ArrayRef1<f64>,
        covariance: Array2<f64>,
        design_freedom: Option<f64>,
    ) -> Result<Self> {
        let (errors, unbounded) =
            (covariance.diag().sqrt(), vec![f64::INFINITY; differences.len()]);
        let is_above_rounding = |direction: &ArrayRef1<f64>| length(&(direction * &*errors)) < 1e6;
        let spread = Spread::of_information(
            &Information::new(covariance),
            (&unbounded, 0.0),
            is_above_rounding,
        )?;
        let parts = differences.dot(&spread.determined);
        let is_unexplained =
            differences.dot(&spread.flat).iter().any(|part| part.abs() > 1e-3 * FLAT_REACH);
        // A design's covariance has no higher rank than its degrees of freedom.
        let needed = (parts.len() + usize::from(is_unexplained)) as f64;
        if let Some(freedom) = design_freedom.filter(|&freedom| needed > freedom) {
            let reason = format!("the hypotheses need more than {freedom} degrees of freedom");
            return Err(refusal(reason));
        }
        if is_unexplained {
            return Err(refusal("the hypotheses contradict each other or the model"));
        }
        if parts.is_empty() {
            return Err(refusal("the hypotheses leave nothing to test"));
        }
        let (square, count) = (parts.dot(&parts), parts.len() as f64);
        require(square.is_finite(), "the Wald statistic", square, "finite")?;
        let denominator = design_freedom.map(|freedom| freedom - count + 1.0);
        let (statistic, p_value) = match design_freedom.zip(denominator) {
            None => (square, chi_squared_tail(square, count)),
            Some((freedom, rest)) => {
                let tail = checked_beta_reg(rest / 2.0, count / 2.0, freedom / (freedom + square));
                (square * rest / (freedom * count), tail.map_err(Error::custom)?)
            }
        };
        Ok(Self {
            statistic,
            degrees_of_freedom: parts.len(),
            denominator_degrees_of_freedom: denominator,
            p_value,
        })
    }
}

impl fmt::Display for WaldTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let statistic = with_decimals(self.statistic, f.precision().unwrap_or(2));
        match (self.degrees_of_freedom, self.denominator_degrees_of_freedom) {
            (count, None) => write!(f, "Wald chi-squared {statistic}, df {count}, ")?,
            (count, Some(rest)) => write!(f, "Wald F {statistic}, df {count} and {rest}, ")?,
        }
        f.write_str(&p_value_text(self.p_value))
    }
}

impl<M: EmModel> Fit<M> {
    /// Tests several hypotheses at once, by the chi-squared distribution of d' V⁻¹ d, where d is
    /// how far the estimates are from them and V is its covariance.
    ///
    /// ```
    /// use emboot::{Em, Hypothesis, models::FourCategoryMultinomial};
    ///
    /// let fit = Em::new().fit(FourCategoryMultinomial::new([125, 18, 20, 34])?)?;
    /// let test = fit.wald_test([Hypothesis::linear([("params", 1.0)], 0.5)])?;
    /// assert!((test.statistic.sqrt() - (0.626_821 - 0.5) / 0.051_467).abs() < 1e-4);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// A name that is not in [`estimates`](Self::estimates), or is on a boundary; a hypothesis that
    /// the data do not determine; hypotheses that contradict each other; and as for `estimates`.
    pub fn wald_test(
        &self,
        hypotheses: impl IntoIterator<Item: Into<Hypothesis>>,
    ) -> Result<WaldTest> {
        let hypotheses: Vec<Hypothesis> =
            hypotheses.into_iter().take(limits::MATRIX_SIDE + 1).map(Into::into).collect();
        require_at_most("the number of hypotheses", hypotheses.len(), limits::MATRIX_SIDE)?;
        let Inference { margins, spread, .. } = self.inference_at_maximum()?;
        let names = names_of(self.params(), margins.quantities.len());
        let named = names.iter().map(String::as_str).zip(&margins.quantities).rev().collect();
        let mut differences = Array1::zeros(hypotheses.len());
        let mut changes = Array2::zeros((hypotheses.len(), spread.determined.ncols()));
        for (row, hypothesis) in hypotheses.iter().enumerate() {
            let (difference, size) = hypothesis.difference(&named)?;
            if difference.is_undetermined(spread) {
                return Err(refusal(format!("the data do not determine hypothesis {row}")));
            }
            // Each is put in its own standard errors. One that the model enforces has only
            // rounding.
            let own = difference.changes(&spread.determined);
            let error = length(&own).max(f64::MIN_POSITIVE);
            if error > 1e-13 * size || difference.value.abs() > 1e-9 * size {
                differences[row] = difference.value / error;
                changes.row_mut(row).assign(&(own / error));
            }
        }
        WaldTest::new(&differences, changes.dot(&changes.t()), self.design_freedom()?)
    }
}
