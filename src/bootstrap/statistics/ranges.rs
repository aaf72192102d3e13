//! What a built-in statistic knows of the values that it can take, and tells its interval.

use crate::bootstrap::intervals::evidence::{Kind, Proportion};
use crate::bootstrap::results::distribution::Distribution;
use crate::bootstrap::results::output::{Output, estimate_of};
use crate::resample::design::Design;
use crate::resample::summaries::ROUNDING;

/// A built-in statistic of one sample.
pub(super) struct Arm<'a> {
    design: &'a Design,
    estimate: f64,
    /// Two values about the estimate that the statistic might well take.
    seen: [f64; 2],
    /// The least and the greatest that it can take.
    range: [f64; 2],
    family: Family,
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Smooth,
    /// The mean of data whose only values are the ends of the range.
    Proportion,
    /// With this share of the rows beyond it.
    Quantile(f64),
}

/// The two values of columns that code yes and no. `seen` holds their least and greatest.
pub(super) fn two_levels(columns: &[&[f64]], [least, most]: [f64; 2]) -> Option<[f64; 2]> {
    /// Among fewer rows, two values other than 0 and 1 may be all by chance.
    const TELLING_ROWS: usize = 10;
    let is_coded = [least, most].iter().all(|&value| value == 0.0 || value == 1.0);
    let is_telling = least < most && columns.iter().all(|column| column.len() >= TELLING_ROWS);
    let holds_no_other = |values: &[f64]| {
        values.iter().fold(true, |so_far, &value| so_far & ((value == least) | (value == most)))
    };
    let mut stretches = columns.iter().flat_map(|column| column.chunks(256));
    ((is_coded || is_telling) && (most - least).is_finite() && stretches.all(holds_no_other))
        .then_some(if is_coded { [0.0, 1.0] } else { [least, most] })
}

impl<'a> Arm<'a> {
    pub(super) fn mean(
        design: &'a Design,
        estimate: f64,
        seen: [f64; 2],
        levels: Option<[f64; 2]>,
    ) -> Self {
        let (seen, range, family) = match levels {
            Some(levels) => (levels, levels, Family::Proportion),
            None => (seen, [f64::NEG_INFINITY, f64::INFINITY], Family::Smooth),
        };
        Self { design, estimate, seen, range, family }
    }

    pub(super) fn variance(design: &'a Design, estimate: f64) -> Self {
        let seen = [estimate / 2.0, 2.0 * estimate];
        Self { design, estimate, seen, range: [0.0, f64::INFINITY], family: Family::Smooth }
    }

    /// `seen` holds the least and the greatest numerator, and the same of the denominators.
    pub(super) fn ratio(design: &'a Design, estimate: f64, [above, below]: [[f64; 2]; 2]) -> Self {
        let least = if above[0] >= 0.0 && below[0] >= 0.0 { 0.0 } else { f64::NEG_INFINITY };
        let seen = if estimate == 0.0 { [0.0, 1.0] } else { [estimate / 2.0, 2.0 * estimate] };
        Self { design, estimate, seen, range: [least, f64::INFINITY], family: Family::Smooth }
    }

    pub(super) fn quantile(
        design: &'a Design,
        estimate: f64,
        seen: [f64; 2],
        probability: f64,
    ) -> Self {
        let family = Family::Quantile(probability.min(1.0 - probability));
        Self { design, estimate, seen, range: seen, family }
    }

    /// Tells the bootstrap of this statistic what is known of it.
    pub(super) fn describe(&self, mut result: Distribution) -> Distribution {
        describe(&mut result, &[self], Some(&[1.0]));
        result
    }

    fn units(&self) -> f64 {
        self.design.effective_units(0..self.design.units())
    }

    /// Whether fewer than `enough` of so many rows or clusters lie beyond a quantile.
    fn has_fewer_beyond(&self, count: usize, enough: f64) -> bool {
        matches!(self.family, Family::Quantile(tail) if count as f64 * tail < enough - 1e-9)
    }
}

/// Tells the bootstrap of a contrast what is known of it. Its range follows from those of the arms
/// only where it is linear, as a difference is.
pub(super) fn describe_contrast<O: Output>(
    components: &mut [Distribution],
    [a, b]: [Arm<'_>; 2],
    contrast: impl Fn(f64, f64) -> O,
) {
    let corners = [(0, 0), (1, 0), (0, 1), (1, 1)]
        .map(|(i, j)| estimate_of(contrast(a.seen[i], b.seen[j])).ok());
    for (index, component) in components.iter_mut().enumerate() {
        let at = corners.each_ref().map(|corner| corner.as_ref()?.get(index).copied());
        let [base, along_a, along_b, far] = at.map(|value| value.unwrap_or(f64::NAN));
        let slope = |rise: f64, arm: &Arm<'_>| {
            if rise == 0.0 { 0.0 } else { rise / (arm.seen[1] - arm.seen[0]) }
        };
        let slopes = [slope(along_a - base, &a), slope(along_b - base, &b)];
        let tolerance =
            1e-9 * ((along_a - base).abs() + (along_b - base).abs()) + ROUNDING * base.abs();
        let fits = |value: f64, x: f64, y: f64| {
            (base + slopes[0] * (x - a.seen[0]) + slopes[1] * (y - b.seen[0]) - value).abs()
                <= tolerance
        };
        let is_linear =
            fits(far, a.seen[1], b.seen[1]) && fits(component.estimate, a.estimate, b.estimate);
        describe(component, &[&a, &b], is_linear.then_some(&slopes));
    }
}

/// `slopes` holds the result's change with each arm, if that is linear.
fn describe(result: &mut Distribution, arms: &[&Arm<'_>], slopes: Option<&[f64]>) {
    result.has_thin_tail = arms.iter().any(|arm| arm.has_fewer_beyond(arm.design.rows, 5.0));
    let evidence = result.evidence.get_or_insert_default();
    let terms = || arms.iter().zip(slopes.unwrap_or_default()).filter(|(_, slope)| **slope != 0.0);
    let proportion = |(arm, slope): (&&Arm<'_>, &f64)| {
        let step = arm.range[1] - arm.range[0];
        let share = ((arm.estimate - arm.range[0]) / step).clamp(0.0, 1.0);
        Proportion { share, weight: slope * step, rows: arm.design.rows as f64, units: arm.units() }
    };
    let lacks_clusters =
        |arm: &&Arm<'_>| arm.design.is_clustered() && arm.has_fewer_beyond(arm.design.units(), 1.0);
    let is_of_rows = |arm: &&Arm<'_>| !arm.design.is_clustered() && !arm.design.is_series();
    evidence.kind = match arms[0].family {
        Family::Quantile(_) if arms.iter().any(lacks_clusters) => Kind::QuantileOfFewClusters,
        Family::Quantile(_) if arms.iter().all(is_of_rows) => Kind::Quantile,
        _ if slopes.is_none() => Kind::Unknown,
        Family::Proportion => Kind::Proportions(terms().map(proportion).collect()),
        _ => Kind::KnownRange,
    };
    if slopes.is_some() {
        let intercept =
            result.estimate - terms().map(|(arm, slope)| slope * arm.estimate).sum::<f64>();
        let bound = |end: usize| {
            let reach =
                terms().map(|(arm, &slope)| slope * arm.range[end ^ usize::from(slope < 0.0)]);
            Some(intercept + reach.sum::<f64>()).filter(|bound| bound.is_finite())
        };
        // Rounding must not put the estimate outside.
        evidence.range = [
            bound(0).map(|least| least.min(result.estimate)),
            bound(1).map(|most| most.max(result.estimate)),
        ];
    }
}
