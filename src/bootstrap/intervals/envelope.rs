//! The recommended interval: the outermost ends of several that fail in different ways.
//!
//! BCa follows skewness, but reads noise as skewness in heavy tails and at a kink, where the
//! percentile interval holds. Neither reaches past the replicates, which are too tame when the
//! sample missed part of a long tail or has a handful of units. A t interval can.

use super::endpoints::{End, Endpoints, Side};
use super::evidence::{Evidence, Kind, Proportion, Spread};
use crate::bootstrap::results::distribution::Distribution;
use crate::numeric::special::{normal_quantile, student_quantile};
use crate::resample::design::Resampling;

/// Just below √(n / (n - 1)) for five units.
const HANDFUL: f64 = 1.11;

pub(super) struct Envelope<'a> {
    of: &'a Distribution,
    evidence: &'a Evidence,
    endpoints: &'a Endpoints<'a>,
    /// Of the t interval.
    spread: Spread,
    acceleration: f64,
    /// What moves the replicates onto the estimate, if they are off centre.
    shift: f64,
    /// With a handful of clusters, or of units in each stratum, the replicates span little whatever
    /// values are possible. Then this is their standard error, and their longer arm.
    cramped: Option<[f64; 2]>,
}

impl<'a> Envelope<'a> {
    pub(super) fn new(
        of: &'a Distribution,
        evidence: &'a Evidence,
        endpoints: &'a Endpoints<'a>,
    ) -> Self {
        let resampling = of.provenance.resampling;
        let of_replicates = || Spread {
            standard_error: of.deviation() * of.expansion.map_or(1.0, |by| by.multiple),
            degrees_of_freedom: of.expansion.map_or(1.0, |by| by.degrees_of_freedom),
        };
        let mut spread = evidence.spread.unwrap_or_else(of_replicates);
        if evidence.kind == Kind::Unknown && resampling != Resampling::Blocks {
            // The jackknife of a rough statistic can be far too large. Where a few units outweigh
            // the rest it is rightly larger, since they pull the estimate towards themselves.
            let Spread { standard_error, degrees_of_freedom } = of_replicates();
            let slack =
                3.0 * (spread.degrees_of_freedom.recip() - degrees_of_freedom.recip()).max(0.0);
            spread.standard_error = spread.standard_error.min(standard_error * (1.0 + slack));
        }
        let acceleration = match &of.jackknife {
            Ok(summary) => summary.acceleration,
            Err(_) if resampling == Resampling::Blocks => 0.0,
            // For a smooth statistic it is a sixth of the replicates' skewness.
            Err(_) => {
                let centred = of.centred();
                let skewness =
                    centred.mean_power(3) / centred.mean_power(2).powf(1.5).max(f64::MIN_POSITIVE);
                skewness.clamp(-1.0, 1.0) / 6.0
            }
        };
        // The joins between blocks bias any statistic of neighbouring rows.
        let is_off_centre = evidence.is_off_centre
            || resampling == Resampling::Blocks && evidence.kind == Kind::Unknown;
        let shift = if is_off_centre { -of.bias() } else { 0.0 };
        let is_handful = matches!(resampling, Resampling::Strata | Resampling::Clusters)
            && of.expansion.is_some_and(|by| by.multiple > HANDFUL);
        let cramped = is_handful.then(|| {
            let (sorted, middle) = (of.sorted(), of.mean());
            [
                of_replicates().standard_error,
                (middle - sorted[0]).max(sorted[sorted.len() - 1] - middle),
            ]
        });
        Self { of, evidence, endpoints, spread, acceleration, shift, cramped }
    }

    /// The ends that each have at most `tail` beyond them.
    pub(super) fn ends(&self, tail: f64) -> [End; 2] {
        let (z, t) = (
            self.endpoints.critical(tail),
            -student_quantile(tail, self.spread.degrees_of_freedom),
        );
        Side::BOTH.map(|side| self.end(side, tail, z, t))
    }

    fn end(&self, side: Side, tail: f64, z: f64, t: f64) -> End {
        let (sign, estimate, error) = (side.sign(), self.of.estimate, self.spread.standard_error);
        let outer = |a: End, b: End| if sign * b.value > sign * a.value { b } else { a };
        let inner = |a: End, b: End| if sign * b.value < sign * a.value { b } else { a };
        let percentile = self.endpoints.percentile_end(sign * z);
        let mut read = End { value: percentile.value + self.shift, ..percentile };
        if self.of.jackknife.is_ok() {
            read = outer(read, self.endpoints.corrected_end(sign * z, self.acceleration));
        }

        let at = |arm: f64| End { value: estimate + sign * arm, ..read };
        let (bent, last) =
            (at(error * hall(t, sign * self.acceleration)), self.last_replicate(side));
        // Skewness shortens one arm, but in sparse data it is largely noise.
        let plain = inner(at(-error * normal_quantile(tail)), last);
        let is_series = self.of.provenance.resampling == Resampling::Blocks;
        let within_reach = if is_series { bent } else { inner(bent, last) };
        let further = match &self.evidence.kind {
            Kind::Unknown => outer(within_reach, plain),
            Kind::KnownRange => {
                // Past the point where the cubic turns, it runs far out for little reason.
                let twice =
                    End { error: 2.0 * read.error, ..at(2.0 * sign * (read.value - estimate)) };
                outer(inner(bent, outer(twice, at(t * error))), plain)
            }
            Kind::Proportions(terms) => outer(within_reach, at(self.score_arm(terms, side, tail))),
            Kind::Quantile | Kind::QuantileOfFewClusters => read,
        };
        let further = match self.cramped {
            Some([error, arm])
                if t * error > arm || matches!(self.evidence.kind, Kind::Proportions(_)) =>
            {
                outer(further, at(t * error))
            }
            _ => further,
        };
        let end = outer(outer(read, further), if tail <= 0.5 { at(0.0) } else { read });
        let [least, most] = self.evidence.range;
        End { value: end.value.max(least.unwrap_or(f64::MIN)).min(most.unwrap_or(f64::MAX)), ..end }
    }

    fn last_replicate(&self, side: Side) -> End {
        let sorted = self.of.sorted();
        let from_end = |rank: usize| sorted[[rank, sorted.len() - 1 - rank][side as usize]];
        // In an exponential tail, the last varies by this share of its lead over the eleventh last.
        let error = (0.44 * from_end(0) - 0.44 * from_end(10.min(sorted.len() - 1))).abs();
        End { value: from_end(0) + self.shift, error, has_few_replicates: true }
    }

    /// The arm of Wilson's interval. Those of several proportions add in squares, as in Newcombe's.
    fn score_arm(&self, terms: &[Proportion], side: Side, tail: f64) -> f64 {
        let z = -normal_quantile(tail);
        let error =
            |term: &Proportion| term.weight * (term.share * (1.0 - term.share) / term.rows).sqrt();
        let design_effect =
            (self.spread.standard_error / terms.iter().map(error).fold(0.0, f64::hypot)).powi(2);
        let arm = |term: &Proportion| {
            let trials =
                if design_effect.is_normal() { term.rows / design_effect } else { term.units };
            let pull = z * z / trials;
            let reach = z * ((term.share * (1.0 - term.share) + pull / 4.0) / trials).sqrt();
            (side.sign() * term.weight * pull * (0.5 - term.share) + term.weight.abs() * reach)
                / (1.0 + pull)
        };
        terms.iter().map(arm).fold(0.0, f64::hypot).copysign(z)
    }
}

/// The arm of Hall's (1992) interval in standard errors, where `lean` is the acceleration towards
/// it. With c = ∛(1 - 6 a (t + a)) it is (1 - c) / 2a, written so that a may be zero.
fn hall(t: f64, lean: f64) -> f64 {
    let root = (1.0 - 6.0 * lean * (t + lean)).cbrt();
    3.0 * (t + lean) / (1.0 + root + root * root)
}
