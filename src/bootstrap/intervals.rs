//! Confidence intervals and the p-values that agree with them.

use std::fmt;

use super::endpoints::{End, Endpoints, Side};
use super::{Distribution, Resampling};
use crate::error::{Error, Result, require, require_level};

/// A way to turn replicates into an interval. Below, t is the estimate, Q the quantile function of
/// the replicates, and z the normal quantile of an end's tail probability α.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Q(α).
    Percentile,
    /// The percentile interval at the level of [`ExpandedBca`](Self::ExpandedBca).
    ExpandedPercentile,
    /// 2 t - Q(1 - α).
    Basic,
    /// t + z times the standard error, with no shift for bias.
    Normal,
    /// Q(Φ(2 z₀ + z)), where Φ(z₀) is the share of replicates below t. Ties count as half.
    BiasCorrected,
    /// Q(Φ(z₀ + (z₀ + z) / (1 - a (z₀ + z)))), with the [acceleration](Distribution::acceleration)
    /// a.
    Bca,
    /// BCa with z replaced by √(n / (n - 1)) times the t quantile on n - 1 degrees of freedom, as
    /// Hesterberg proposed, which mends the narrowness of small samples. n counts independent
    /// units; several samples or strata combine as in Welch's test.
    ExpandedBca,
    /// t - s R(1 - α), where s is the statistic's own standard error and R the quantile function of
    /// (replicate - t) over each replicate's own. It needs a [`Studentized`](super::Studentized)
    /// statistic, or the built-in mean of independent rows.
    Studentized,
}

impl Method {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Percentile => "the percentile interval",
            Self::ExpandedPercentile => "the expanded percentile interval",
            Self::Basic => "the basic interval",
            Self::Normal => "the normal interval",
            Self::BiasCorrected => "the BC interval",
            Self::Bca => "the BCa interval",
            Self::ExpandedBca => "the expanded BCa interval",
            Self::Studentized => "the studentized interval",
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name().trim_start_matches("the ").trim_end_matches(" interval"))
    }
}

/// What a test looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alternative {
    /// A value on either side of the null.
    TwoSided,
    /// A value below the null.
    Less,
    /// A value above the null.
    Greater,
}

/// A confidence interval, with how far to trust it. The open end of a one-sided one is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Interval {
    /// The lower end.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
    /// The nominal coverage.
    pub level: f64,
    /// The method behind it.
    pub method: Method,
    /// The Monte Carlo error of the lower end: its standard deviation over seeds.
    pub lower_error: f64,
    /// The Monte Carlo error of the upper end.
    pub upper_error: f64,
    /// All replicates are equal, so the data show no variation to measure.
    pub is_degenerate: bool,
    /// No replicate lies on one side of the estimate, as for a minimum. The bootstrap fails there.
    pub is_at_edge: bool,
    /// Fewer than ten replicates lie beyond an end. More resamples would steady it, unless the
    /// sample is so small that the end is the most extreme value that a resample can give.
    pub has_few_replicates: bool,
    /// The statistic is a built-in quantile with fewer than five observations beyond it.
    pub has_thin_tail: bool,
}

impl Interval {
    /// Whether `value` lies in the interval, its ends included.
    pub fn contains(&self, value: f64) -> bool {
        self.lower <= value && value <= self.upper
    }
}

impl Distribution {
    /// The interval by the [recommended method](Self::recommended_method).
    ///
    /// # Errors
    /// The level is not between 0 and 1.
    pub fn confidence_interval(&self, level: f64) -> Result<Interval> {
        self.interval(self.recommended_method(), level)
    }

    /// Expanded BCa wherever there is a jackknife. Without one, as for blocks, it is the expanded
    /// percentile interval, or the plain one if the sample's size is unknown. A parametric
    /// bootstrap gets BC, and a Bayesian one the percentile interval.
    pub fn recommended_method(&self) -> Method {
        let preferred: &[Method] = match self.provenance.resampling {
            Resampling::Parametric => &[Method::BiasCorrected],
            _ => &[Method::ExpandedBca, Method::ExpandedPercentile],
        };
        preferred
            .iter()
            .copied()
            .find(|&method| self.objection(method).is_none())
            .unwrap_or(Method::Percentile)
    }

    /// A two-sided interval with equal tails.
    ///
    /// # Errors
    /// The level is not between 0 and 1; the method is not valid for the scheme, or lacks the
    /// jackknife or the standard errors that it needs; or an end is infinite.
    pub fn interval(&self, method: Method, level: f64) -> Result<Interval> {
        self.bounded(method, level, Alternative::TwoSided)
    }

    /// A one-sided interval, from a lower bound to infinity.
    ///
    /// # Errors
    /// As for [`interval`](Self::interval).
    pub fn lower_bound(&self, method: Method, level: f64) -> Result<Interval> {
        self.bounded(method, level, Alternative::Greater)
    }

    /// A one-sided interval, from minus infinity to an upper bound.
    ///
    /// # Errors
    /// As for [`interval`](Self::interval).
    pub fn upper_bound(&self, method: Method, level: f64) -> Result<Interval> {
        self.bounded(method, level, Alternative::Less)
    }

    /// The smallest α at which this method's interval of level 1 - α leaves out `null`. It is never
    /// below 1 / (B + 1) for each side tested. It shares that interval's weaknesses, so read the
    /// interval's flags: constant data, for one, reject every other value.
    ///
    /// # Errors
    /// `null` is not finite, or the method is refused as in [`interval`](Self::interval).
    pub fn p_value(&self, method: Method, null: f64, alternative: Alternative) -> Result<f64> {
        require(null.is_finite(), "the null value", null, "finite")?;
        let endpoints = self.endpoints(method)?;
        let one_sided = |side: Side| {
            let leaves_out =
                |tail: f64| side.sign() * (null - endpoints.end(side, tail).value) > 0.0;
            let (mut low, mut high) = (1.0 / (self.replicates.len() + 1) as f64, 1.0);
            if leaves_out(low) {
                return low;
            }
            for _ in 0..40 {
                let middle = (low * high).sqrt();
                *(if leaves_out(middle) { &mut high } else { &mut low }) = middle;
            }
            high
        };
        Ok(match alternative {
            Alternative::Greater => one_sided(Side::Lower),
            Alternative::Less => one_sided(Side::Upper),
            Alternative::TwoSided => {
                (2.0 * one_sided(Side::Lower).min(one_sided(Side::Upper))).min(1.0)
            }
        })
    }

    /// Why `method` cannot be used, if it cannot.
    fn objection(&self, method: Method) -> Option<&str> {
        use Method::*;
        match (self.provenance.resampling, method) {
            (_, Percentile | Normal) => None,
            (Resampling::Bayesian, _) => {
                Some("Bayesian replicates are a posterior, which needs no correction")
            }
            (Resampling::Blocks, BiasCorrected | Bca | ExpandedBca) => {
                Some("its corrections assume independent units, not blocks")
            }
            (Resampling::Parametric, Bca | ExpandedBca | ExpandedPercentile) => {
                Some("its corrections assume resampled units, not a parametric model")
            }
            (_, Bca | ExpandedBca) => self.jackknife.as_ref().err().map(String::as_str),
            (_, ExpandedPercentile) if self.expansion.is_none() => {
                Some("the size of the sample is not known")
            }
            (_, Studentized) if self.studentization.is_none() => {
                Some("the statistic gives no standard error; have it return `Studentized`")
            }
            _ => None,
        }
    }

    fn endpoints(&self, method: Method) -> Result<Endpoints<'_>> {
        match self.objection(method) {
            Some(reason) => Err(Error::unavailable(method.name(), reason)),
            None => Ok(Endpoints::new(self, method)),
        }
    }

    fn bounded(&self, method: Method, level: f64, alternative: Alternative) -> Result<Interval> {
        require_level(level)?;
        let endpoints = self.endpoints(method)?;
        let tail = (1.0 - level) / if alternative == Alternative::TwoSided { 2.0 } else { 1.0 };
        let end = |side: Side, open_for: Alternative| {
            if alternative == open_for {
                return Ok(End {
                    value: side.sign() * f64::INFINITY,
                    error: 0.0,
                    has_few_replicates: false,
                });
            }
            let reason =
                "an end is infinite, as when many replicates have a standard error of zero";
            Some(endpoints.end(side, tail))
                .filter(|end| end.value.is_finite())
                .ok_or_else(|| Error::unavailable(method.name(), reason))
        };
        let (lower, upper) =
            (end(Side::Lower, Alternative::Less)?, end(Side::Upper, Alternative::Greater)?);
        let is_degenerate = endpoints.is_degenerate();
        Ok(Interval {
            lower: lower.value,
            upper: upper.value,
            level,
            method,
            lower_error: lower.error,
            upper_error: upper.error,
            is_degenerate,
            is_at_edge: !is_degenerate && endpoints.is_at_edge(),
            has_few_replicates: !is_degenerate
                && (lower.has_few_replicates || upper.has_few_replicates),
            has_thin_tail: self.has_thin_tail,
        })
    }
}
