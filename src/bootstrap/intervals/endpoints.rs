//! The ends of an interval, for each method that reads them off the replicates.

use std::borrow::Cow;

use super::methods::Method;
use crate::bootstrap::results::distribution::Distribution;
use crate::numeric::special::{normal_cdf, normal_quantile, student_quantile};
use crate::resample::summaries::{ROUNDING, quantile_of_sorted};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Lower,
    Upper,
}

impl Side {
    pub(super) const BOTH: [Self; 2] = [Self::Lower, Self::Upper];

    pub(super) fn sign(self) -> f64 {
        if self == Self::Lower { -1.0 } else { 1.0 }
    }

    /// The probability below the point that has `tail` beyond it on this side.
    fn below(self, tail: f64) -> f64 {
        if self == Self::Lower { tail } else { 1.0 - tail }
    }
}

#[derive(Clone, Copy)]
pub(super) struct End {
    pub(super) value: f64,
    pub(super) error: f64,
    pub(super) has_few_replicates: bool,
}

/// One method applied to one distribution.
pub(super) struct Endpoints<'a> {
    of: &'a Distribution,
    method: Method,
    /// What quantiles are taken of, in order.
    pivots: Cow<'a, [f64]>,
    /// Replicates below the estimate, and those not above it.
    below: usize,
    not_above: usize,
    /// Values this close differ only by rounding.
    pub(super) tolerance: f64,
}

/// The same values summed in another order or another unit must still tie. Counting a near miss as
/// a tie does no harm, since it is as likely on either side.
fn tolerance(of: &Distribution) -> f64 {
    let at = |probability| quantile_of_sorted(of.sorted(), probability) / 2.0;
    let (middle, nearly_all) = (at(0.9) - at(0.1), at(0.999) - at(0.001));
    // A sum's rounding grows with its length, but must not swallow real differences.
    let rows = of.evidence.as_ref().map_or(0, |evidence| evidence.rows);
    let (least, of_sum) =
        (ROUNDING * of.estimate.abs(), f64::EPSILON * rows as f64 * of.estimate.abs());
    let of_sum = if nearly_all > least { of_sum.min(1e-3 * nearly_all) } else { of_sum };
    (1e-8 * middle).max(1e-11 * nearly_all).max(least).max(of_sum)
}

impl<'a> Endpoints<'a> {
    pub(super) fn new(of: &'a Distribution, method: Method) -> Self {
        let (sorted, tolerance) = (of.sorted(), tolerance(of));
        let below = sorted.partition_point(|&replicate| replicate < of.estimate - tolerance);
        let not_above = sorted.partition_point(|&replicate| replicate <= of.estimate + tolerance);

        let pivots = match of.studentization.as_ref().filter(|_| method == Method::Studentized) {
            None => Cow::Borrowed(sorted),
            Some(errors) => {
                let pivot = |(replicate, error): (&f64, &f64)| match replicate - of.estimate {
                    difference if difference.abs() <= tolerance => 0.0,
                    difference => difference / error.abs(),
                };
                let mut pivots: Vec<f64> =
                    of.replicates.iter().zip(&errors.of_replicates).map(pivot).collect();
                pivots.sort_unstable_by(f64::total_cmp);
                Cow::Owned(pivots)
            }
        };
        Self { of, method, pivots, below, not_above, tolerance }
    }

    pub(super) fn is_degenerate(&self) -> bool {
        let sorted = self.of.sorted();
        let (least, most) = (sorted[0], sorted[sorted.len() - 1]);
        most - least <= 2.0 * ROUNDING * least.abs().max(most.abs())
    }

    pub(super) fn is_at_edge(&self) -> bool {
        self.below == 0 || self.not_above == self.pivots.len()
    }

    /// The ends that each have probability `tail` beyond them.
    pub(super) fn ends(&self, tail: f64) -> [End; 2] {
        let critical = self.critical(tail);
        Side::BOTH.map(|side| self.end(side, tail, side.sign() * critical))
    }

    /// The normal quantile with `tail` above it, expanded if the method is.
    pub(super) fn critical(&self, tail: f64) -> f64 {
        match (self.method, self.of.expansion) {
            (
                Method::ExpandedBca | Method::ExpandedPercentile | Method::Envelope,
                Some(expansion),
            ) => -expansion.multiple * student_quantile(tail, expansion.degrees_of_freedom),
            _ => -normal_quantile(tail),
        }
    }

    fn end(&self, side: Side, tail: f64, z: f64) -> End {
        let estimate = self.of.estimate;
        match self.method {
            Method::Normal => self.normal_end(z),
            Method::Percentile => self.quantile(side.below(tail), None),
            Method::ExpandedPercentile | Method::Envelope => self.percentile_end(z),
            Method::BiasCorrected => self.corrected_end(z, 0.0),
            Method::Bca | Method::ExpandedBca => {
                self.corrected_end(z, self.of.acceleration().unwrap_or(0.0))
            }
            Method::Basic => {
                let mirror = self.quantile(side.below(1.0 - tail), None);
                End { value: estimate + (estimate - mirror.value), ..mirror }
            }
            Method::Studentized => {
                let scale =
                    self.of.studentization.as_ref().map_or(0.0, |errors| errors.standard_error);
                let pivot = self.quantile(side.below(1.0 - tail), None);
                let error = if scale > 0.0 { scale * pivot.error } else { 0.0 };
                End { value: estimate - scale * pivot.value, error, ..pivot }
            }
        }
    }

    pub(super) fn percentile_end(&self, z: f64) -> End {
        self.quantile(normal_cdf(z), None)
    }

    fn normal_end(&self, z: f64) -> End {
        let (centred, count) = (self.of.centred(), self.pivots.len() as f64);
        let reach = z * self.of.deviation();
        // The relative error of a standard deviation follows from the kurtosis.
        let kurtosis = (centred.mean_power(4) / centred.mean_power(2).powi(2)).max(1.0);
        let error = reach.abs() * ((kurtosis - 1.0) / (4.0 * count)).sqrt();
        End { value: self.of.estimate + reach, error, has_few_replicates: count < 50.0 }
    }

    pub(super) fn corrected_end(&self, z: f64, acceleration: f64) -> End {
        // Half a replicate stands in for none, which keeps the correction finite.
        let count = self.pivots.len() as f64;
        let share = ((self.below + self.not_above) as f64 / 2.0).clamp(0.5, count - 0.5) / count;
        let bias = normal_quantile(share);
        let stretch = 1.0 - acceleration * (bias + z);
        if stretch <= 0.0 {
            // Past its pole the formula would wrap around to the other tail.
            return self.quantile(f64::from(bias + z > 0.0), None);
        }
        let corrected = bias + (bias + z) / stretch;
        let sensitivity =
            ((bias * bias - corrected * corrected) / 2.0).exp() * (1.0 + stretch.powi(-2));
        self.quantile(normal_cdf(corrected), Some((share, sensitivity)))
    }

    /// A quantile of the pivots. `dependence` holds the share of replicates below the estimate and
    /// the derivative of `probability` with respect to it, if the one was computed from the other.
    fn quantile(&self, probability: f64, dependence: Option<(f64, f64)>) -> End {
        let count = self.pivots.len() as f64;
        let (share, sensitivity) = dependence.unwrap_or((0.0, 0.0));
        // The variance of two empirical shares of one set of replicates, by the delta method.
        let variance = probability * (1.0 - probability)
            + sensitivity.powi(2) * share * (1.0 - share)
            - 2.0 * sensitivity * (probability.min(share) - probability * share);
        let reach = 2.0 * (variance / count).sqrt().max(count.recip());
        let at = |probability: f64| quantile_of_sorted(&self.pivots, probability.clamp(0.0, 1.0));
        let (low, high) = (at(probability - reach), at(probability + reach));
        End {
            value: at(probability),
            error: if low == high { 0.0 } else { high / 4.0 - low / 4.0 },
            has_few_replicates: count * probability.min(1.0 - probability) < 10.0,
        }
    }
}
