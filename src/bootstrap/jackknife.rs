//! The jackknife: its bias and standard error, and what intervals take from it.

use super::design::Design;
use super::distribution::ROUNDING;
use super::means::unit_scale;
use super::scheme::Plan;
use crate::error::{Error, Result, require, require_each};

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
    pub(super) values: Vec<f64>,
    pub(super) summary: Summary,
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
        Self::new(estimate, &sizes.map(|size| Part::new(size, size)).collect::<Vec<_>>(), values)
    }

    pub(super) fn new(estimate: f64, parts: &[Part], values: Vec<f64>) -> Result<Self> {
        Ok(Self { summary: Summary::new(estimate, parts, &values).map_err(unavailable)?, values })
    }

    /// The statistic without each row or cluster in turn, stratum by stratum.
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

pub(super) fn unavailable(reason: impl Into<String>) -> Error {
    Error::unavailable("the jackknife", reason)
}

/// The evaluations that belong to one stratum of one sample.
pub(super) struct Part {
    pub(super) units: usize,
    pub(super) evaluations: usize,
    /// How many units each evaluation stands for; empty if each stands for itself.
    pub(super) multiplicities: Vec<f64>,
    /// How many strata this one stands for.
    pub(super) weight: f64,
}

impl Part {
    pub(super) fn new(units: usize, evaluations: usize) -> Self {
        Self { units, evaluations, multiplicities: Vec::new(), weight: 1.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Summary {
    pub(super) bias: f64,
    pub(super) standard_error: f64,
    pub(super) acceleration: f64,
    pub(super) expansion: Expansion,
}

impl Summary {
    pub(super) fn new(
        estimate: f64,
        parts: &[Part],
        mut values: &[f64],
    ) -> std::result::Result<Self, String> {
        // Rescaled, so that cubes neither overflow nor vanish.
        let scale = unit_scale(values.iter().copied().chain([estimate]));
        let shift = |value: f64| value * scale.recip() - estimate * scale.recip();
        let (mut bias, mut variance, mut squares, mut cubes) = (0.0, 0.0, 0.0, 0.0);
        let mut shares = Vec::new();
        for part in parts {
            let own;
            (own, values) = values.split_at(part.evaluations);
            let weighted = || {
                own.iter()
                    .enumerate()
                    .map(|(i, &value)| (shift(value), part.multiplicities.get(i).unwrap_or(&1.0)))
            };
            let (groups, sum) = weighted().fold((0.0, 0.0), |(groups, sum), (value, count)| {
                (groups + count, sum + count * value)
            });
            let (mut second, mut third, mut largest) = (0.0, 0.0, 0.0f64);
            for (value, count) in weighted() {
                let deviation = sum / groups - value;
                second += count * deviation * deviation;
                third += count * deviation * deviation * deviation;
                largest = largest.max(deviation.abs());
            }
            // Values that differ only by rounding have no shape.
            let factor = if largest > ROUNDING { (groups - 1.0) / groups } else { 0.0 };
            bias += part.weight * (groups - 1.0) * sum / groups;
            variance += part.weight * factor * second;
            squares += part.weight * factor.powi(2) * second;
            cubes += part.weight * factor.powi(3) * third;
            shares.push(Share {
                variance: factor * second,
                units: part.units as f64,
                weight: part.weight,
            });
        }
        if squares == 0.0 {
            shares.iter_mut().for_each(|share| share.variance = share.units.recip());
        }
        let (bias, standard_error) = (bias * scale, variance.sqrt() * scale);
        if !(bias.is_finite() && standard_error.is_finite()) {
            return Err("the jackknife overflowed".into());
        }
        let acceleration = if squares > 0.0 { cubes / (6.0 * squares.powf(1.5)) } else { 0.0 };
        Ok(Self { bias, standard_error, acceleration, expansion: Expansion::of_shares(&shares) })
    }
}

/// One stratum's part of the variance, estimated without bias from its `units`.
struct Share {
    variance: f64,
    units: f64,
    weight: f64,
}

/// Hesterberg's correction for small samples, which replaces a normal quantile by a multiple of a
/// t quantile: √(n / (n - 1)) times that on n - 1 degrees of freedom.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Expansion {
    pub(super) multiple: f64,
    pub(super) degrees_of_freedom: f64,
}

impl Expansion {
    /// Several samples or strata combine by the Welch-Satterthwaite formula.
    fn of_shares(shares: &[Share]) -> Self {
        let sum = |term: fn(&Share) -> f64| {
            shares.iter().map(|share| share.weight * term(share)).sum::<f64>()
        };
        let variance = sum(|share| share.variance);
        Self {
            multiple: (variance / sum(|share| share.variance * (1.0 - share.units.recip()))).sqrt(),
            degrees_of_freedom: (variance.powi(2)
                / sum(|share| share.variance.powi(2) / (share.units - 1.0)))
            .max(1.0),
        }
    }

    /// Without a jackknife, every unit is taken to vary alike. A block counts as one unit.
    pub(super) fn of_designs<'a>(designs: impl Iterator<Item = &'a Design>) -> Self {
        let mut shares = Vec::new();
        for design in designs {
            let length = if let Plan::Blocks(_, length) = design.plan { length } else { 1.0 };
            let all = design.units() as f64 / length;
            let sizes = design
                .strata()
                .filter(|stratum| stratum.len() > 1)
                .map(|stratum| stratum.len() as f64 / length);
            shares.extend(sizes.map(|units| Share {
                variance: units / (all * all),
                units: units.max(2.0),
                weight: 1.0,
            }));
        }
        Self::of_shares(&shares)
    }
}
