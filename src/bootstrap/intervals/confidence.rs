//! Confidence intervals and the p-values that agree with them.

use super::endpoints::{End, Endpoints, Side};
use super::envelope::Envelope;
use super::evidence::Kind;
use super::methods::Method;
use crate::bootstrap::results::distribution::Distribution;
use crate::error::{Error, Result, require, require_level};
use crate::resample::design::Resampling;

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

/// Narrows two tail probabilities to where `holds` becomes true.
pub(crate) fn bracket(mut ends: [f64; 2], holds: impl Fn(f64) -> bool) -> [f64; 2] {
    for _ in 0..40 {
        let middle = (ends[0] * ends[1]).sqrt();
        ends[usize::from(holds(middle))] = middle;
    }
    ends
}

impl Distribution {
    /// The interval by the [recommended method](Self::recommended_method).
    ///
    /// # Errors
    /// The level is not between 0 and 1, or the statistic is a quantile too far out for the number
    /// of clusters.
    pub fn confidence_interval(&self, level: f64) -> Result<Interval> {
        self.interval(self.recommended_method(), level)
    }

    /// The [envelope](Method::Envelope) wherever rows were resampled. A parametric bootstrap gets
    /// BC; a Bayesian one, or replicates alone, the percentile interval. A result stored in format
    /// 1 gets expanded BCa, or without a jackknife the expanded percentile interval.
    pub fn recommended_method(&self) -> Method {
        match self.provenance.resampling {
            Resampling::Parametric => Method::BiasCorrected,
            _ if self.objection(Method::ExpandedPercentile).is_some() => Method::Percentile,
            _ if self.evidence.is_some() => Method::Envelope,
            _ if self.objection(Method::ExpandedBca).is_none() => Method::ExpandedBca,
            _ => Method::ExpandedPercentile,
        }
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
    /// interval's flags: constant data, for one, reject every other value. An end that differs
    /// from `null` only by rounding holds it.
    ///
    /// # Errors
    /// `null` is not finite, or the method is refused as in [`interval`](Self::interval).
    pub fn p_value(&self, method: Method, null: f64, alternative: Alternative) -> Result<f64> {
        require(null.is_finite(), "the null value", null, "finite")?;
        let endpoints = self.endpoints(method)?;
        let ends = self.ends(&endpoints, method);
        let one_sided = |side: Side| {
            let leaves_out = |tail: f64| {
                side.sign() * (null - ends(tail)[side as usize].value) > endpoints.tolerance
            };
            let least = 1.0 / (self.replicates.len() + 1) as f64;
            if leaves_out(least) { least } else { bracket([least, 1.0], leaves_out)[1] }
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
            (Resampling::Parametric, Bca | ExpandedBca | ExpandedPercentile | Envelope) => {
                Some("its corrections assume resampled units, not a parametric model")
            }
            (_, Bca | ExpandedBca) => self.jackknife.as_ref().err().map(String::as_str),
            (_, ExpandedPercentile | Envelope) if self.expansion.is_none() => {
                Some("the size of the sample is not known")
            }
            (_, Envelope) => match self.evidence.as_ref().map(|evidence| &evidence.kind) {
                None => Some("the result was stored in format 1, which lacks what it needs"),
                Some(Kind::QuantileOfFewClusters) => Some(
                    "there are too few clusters for this quantile; at least one cluster's worth of \
                     rows must lie beyond it",
                ),
                Some(_) => None,
            },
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

    /// For any tail probability, the lower and the upper end that each have so much beyond them.
    fn ends<'a>(
        &'a self,
        endpoints: &'a Endpoints<'a>,
        method: Method,
    ) -> impl Fn(f64) -> [End; 2] {
        let evidence = self.evidence.as_ref().filter(|_| method == Method::Envelope);
        let envelope = evidence.map(|evidence| Envelope::new(self, evidence, endpoints));
        move |tail| {
            let tail = tail.min(1.0 - f64::EPSILON);
            envelope.as_ref().map_or_else(|| endpoints.ends(tail), |envelope| envelope.ends(tail))
        }
    }

    fn bounded(&self, method: Method, level: f64, alternative: Alternative) -> Result<Interval> {
        require_level(level)?;
        let endpoints = self.endpoints(method)?;
        let tail = (1.0 - level) / if alternative == Alternative::TwoSided { 2.0 } else { 1.0 };
        let ends = self.ends(&endpoints, method)(tail);
        let end = |side: Side, open_for: Alternative| {
            let outwards = |from: f64, to: f64| side.sign() * (to - from) > 0.0;
            let is_among_infinite =
                self.infinite().iter().any(|&at| outwards(self.estimate, self.replicates[at]))
                    && self.finite().all(|value| outwards(value, ends[side as usize].value));
            if alternative == open_for || is_among_infinite {
                return Ok(End {
                    value: side.sign() * f64::INFINITY,
                    error: 0.0,
                    has_few_replicates: false,
                });
            }
            let reason =
                "an end is infinite, as when many replicates have a standard error of zero";
            Some(ends[side as usize])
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
