//! The jackknife: its bias and standard error, and what intervals take from it.

use std::ops::Range;

use super::evidence::Spread;
use crate::error::{Error, Result, require, require_each};
use crate::resample::design::Design;
use crate::resample::summaries::{ROUNDING, unit_scale};

/// The leave-one-out values of a statistic, with the bias and standard error that they imply.
///
/// For values t₁ … tₙ with mean m, the bias is (n - 1)(m - estimate) and the variance is
/// (n - 1) / n · Σ (tᵢ - m)². Samples and strata add their own such terms.
///
/// ```
/// use emboot::bootstrap::Bootstrap;
///
/// let jackknife = Bootstrap::new().jackknife(&[1.0, 2.0, 6.0], |x| x.iter().sum::<f64>() / x.len() as f64)?;
/// assert_eq!(jackknife.values(), [4.0, 3.5, 1.5]);
/// assert!((jackknife.standard_error() - (7.0f64 / 3.0).sqrt()).abs() < 1e-12);
/// # Ok::<(), emboot::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Jackknife {
    values: Vec<f64>,
    summary: Summary,
    pub(crate) influence: Influence,
}

impl Jackknife {
    /// From leave-one-out values computed elsewhere, one list for each sample or stratum.
    ///
    /// # Errors
    /// No lists, a list of fewer than two values, or a number that is not finite.
    pub fn from_values(estimate: f64, samples: &[impl AsRef<[f64]>]) -> Result<Self> {
        require(estimate.is_finite(), "the estimate", estimate, "finite")?;
        let values: Vec<f64> = samples.iter().flat_map(AsRef::as_ref).copied().collect();
        require_each("jackknife value", &values, "finite", f64::is_finite)?;
        let sizes = samples.iter().map(|sample| sample.as_ref().len());
        let fewest = sizes.clone().min().unwrap_or(0);
        require(
            fewest > 1,
            "the number of jackknife values of a sample",
            fewest as f64,
            "at least 2",
        )?;
        let scale = unit_scale(values.iter().copied().chain([estimate]));
        let share = |values: &[f64]| {
            let shifts: Vec<f64> =
                values.iter().map(|value| value / scale - estimate / scale).collect();
            Share::of_stratum(&Stratum::whole(values.len()), &shifts)
        };
        let shares: Vec<Share> = samples.iter().map(|sample| share(sample.as_ref())).collect();
        Self::new(Influence::new(&shares, scale), values)
    }

    pub(crate) fn new(
        influence: std::result::Result<Influence, String>,
        values: Vec<f64>,
    ) -> Result<Self> {
        let influence = influence.map_err(unavailable)?;
        let summary = influence.summary.ok_or_else(|| unavailable(NOT_FOR_BLOCKS))?;
        Ok(Self { values, summary, influence })
    }

    /// The statistic without each row or cluster in turn, stratum by stratum.
    ///
    /// Under strata, and for a statistic that depends on its sample's length, the other units of
    /// the stratum make up the weight of the missing one. Those values are worked out from samples
    /// of full length, and are exact for a sum or a mean.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The jackknife's estimate of bias.
    pub fn bias(&self) -> f64 {
        self.summary.bias
    }

    /// The jackknife's standard error. It is not consistent for a median or other quantile.
    pub fn standard_error(&self) -> f64 {
        self.summary.standard_error
    }
}

pub(crate) fn unavailable(reason: impl Into<String>) -> Error {
    Error::unavailable("the jackknife", reason)
}

pub(crate) const NOT_FOR_BLOCKS: &str = "it assumes independent units, not blocks";

/// One stratum of one sample, as the jackknife sees it.
pub(super) struct Stratum {
    pub(super) units: usize,
    /// Fewer than `units`, if they differ in size.
    pub(super) effective_units: f64,
    /// How many units are left out at once.
    pub(super) group: usize,
    /// How many units each value stands for; empty if all stand for as many.
    pub(super) multiplicities: Vec<f64>,
    /// How many strata this one stands for.
    pub(super) weight: f64,
}

impl Stratum {
    pub(super) fn whole(units: usize) -> Self {
        Self {
            units,
            effective_units: units as f64,
            group: 1,
            multiplicities: Vec::new(),
            weight: 1.0,
        }
    }
}

/// What one stratum or series adds to a statistic's bias and variance.
#[derive(Default)]
pub(super) struct Share {
    pub(super) weight: f64,
    pub(super) variance: f64,
    /// The degrees of freedom of that variance.
    pub(super) freedom: f64,
    /// Independent ones; zero for a series.
    pub(super) units: f64,
    pub(super) bias: f64,
    /// The sums of the second and third powers of the influence values.
    pub(super) squares: f64,
    pub(super) cubes: f64,
}

impl Share {
    /// `shifts` are jackknife values less the estimate, in units of those numbers' own size.
    pub(super) fn of_stratum(stratum: &Stratum, shifts: &[f64]) -> Self {
        let units = stratum.units as f64;
        let groups = units / stratum.group as f64;
        let usual = groups / shifts.len() as f64;
        let weighted = || {
            let count = |index| stratum.multiplicities.get(index).copied().unwrap_or(usual);
            shifts.iter().enumerate().map(move |(index, shift)| (shift, count(index)))
        };
        let mean = weighted().map(|(shift, count)| count * shift).sum::<f64>() / groups;
        let (mut second, mut third, mut fourth, mut largest) = (0.0, 0.0, 0.0, 0.0);
        for (shift, count) in weighted() {
            let (deviation, square) = (mean - shift, (mean - shift) * (mean - shift));
            second += count * square;
            third += count * square * deviation;
            fourth += count * square * square;
            largest = if square > largest { square } else { largest };
        }
        let factor = (groups - 1.0) / groups;
        // Values that differ only by rounding have no shape.
        let shape = if largest > ROUNDING * ROUNDING { factor } else { 0.0 };
        let excess_kurtosis =
            if shape > 0.0 { groups * fourth / (second * second) - 3.0 } else { 0.0 };
        let freedom = 2.0 / (excess_kurtosis.max(0.0) / groups + 2.0 / (units - 1.0));
        Self {
            weight: stratum.weight,
            variance: factor * second,
            freedom: freedom.min(stratum.effective_units - 1.0).max(2.0).min(units - 1.0),
            units,
            bias: (groups - 1.0) * mean,
            squares: shape * shape * second,
            cubes: shape * shape * shape * third,
        }
    }

    /// As if each change to the sample had been `by` times smaller. Bias is of the second order.
    pub(super) fn shrunk(self, by: f64) -> Self {
        let [variance, bias, squares] =
            [self.variance, self.bias, self.squares].map(|sum| sum / (by * by));
        Self { variance, bias, squares, cubes: self.cubes / by.powi(3), ..self }
    }
}

/// The Welch-Satterthwaite degrees of freedom of a sum of variances.
fn pooled_freedom(
    shares: &[Share],
    variance: impl Fn(&Share) -> f64,
    freedom: fn(&Share) -> f64,
) -> f64 {
    let total = sum(shares, &variance);
    (total * total / sum(shares, |share| variance(share).powi(2) / freedom(share))).max(1.0)
}

fn sum(shares: &[Share], term: impl Fn(&Share) -> f64) -> f64 {
    shares.iter().map(|share| share.weight * term(share)).sum()
}

/// What varying the samples showed about a statistic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Influence {
    pub(crate) spread: Spread,
    /// A series has none.
    pub(crate) summary: Option<Summary>,
}

impl Influence {
    /// The shares are in units of `scale`.
    pub(super) fn new(shares: &[Share], scale: f64) -> std::result::Result<Self, String> {
        let bias = sum(shares, |share| share.bias) * scale;
        let standard_error = sum(shares, |share| share.variance).sqrt() * scale;
        if !(bias.is_finite() && standard_error.is_finite()) {
            return Err("the jackknife overflowed".into());
        }
        let squares = sum(shares, |share| share.squares);
        let acceleration = if squares > 0.0 {
            sum(shares, |share| share.cubes) / (6.0 * squares.powf(1.5))
        } else {
            0.0
        };
        let has_series = shares.iter().any(|share| share.units == 0.0);
        // A flat jackknife cannot say which strata matter, so every unit is taken to vary alike.
        let variance = |share: &Share| {
            if squares > 0.0 || has_series { share.variance } else { share.units.recip() }
        };
        let mut degrees_of_freedom = pooled_freedom(shares, variance, |share| share.freedom);
        if shares.len() > 2 {
            // A variance on v degrees of freedom has a square (v + 2) / v times too large. Half of
            // that is taken out: the whole leaves intervals short where one stratum outweighs the rest.
            let raised = pooled_freedom(shares, variance, |share| share.freedom + 1.0) - 1.0;
            degrees_of_freedom =
                raised.min(sum(shares, |share| share.freedom)).max(degrees_of_freedom);
        }
        let summary = (!has_series).then(|| Summary {
            bias,
            standard_error,
            acceleration,
            expansion: Expansion::of_shares(shares, variance),
        });
        Ok(Self { spread: Spread { standard_error, degrees_of_freedom }, summary })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Summary {
    pub(crate) bias: f64,
    pub(crate) standard_error: f64,
    pub(crate) acceleration: f64,
    pub(crate) expansion: Expansion,
}

/// Hesterberg's correction for small samples, which replaces a normal quantile by a multiple of a
/// t quantile: √(n / (n - 1)) times that on n - 1 degrees of freedom.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Expansion {
    pub(crate) multiple: f64,
    pub(crate) degrees_of_freedom: f64,
}

impl Expansion {
    fn of_shares(shares: &[Share], variance: impl Fn(&Share) -> f64) -> Self {
        let resampled = sum(shares, |share| variance(share) * (1.0 - share.units.recip()));
        Self {
            multiple: (sum(shares, &variance) / resampled).sqrt(),
            degrees_of_freedom: pooled_freedom(shares, variance, |share| share.units - 1.0),
        }
    }

    /// Without a jackknife, every unit is taken to vary alike. A block counts as one unit.
    pub(crate) fn of_designs<'a>(designs: impl Iterator<Item = &'a Design>) -> Self {
        let mut shares = Vec::new();
        for design in designs {
            let count = |units: Range<usize>| match design.is_series() {
                true => design.effective_units(units),
                false => units.len() as f64,
            };
            let all = count(0..design.units());
            let sizes = design.strata().filter(|stratum| stratum.len() > 1).map(count);
            shares.extend(sizes.map(|units| Share {
                weight: 1.0,
                variance: units / (all * all),
                units: units.max(2.0),
                ..Share::default()
            }));
        }
        Self::of_shares(&shares, |share| share.variance)
    }
}
