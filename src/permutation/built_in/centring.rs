//! What is taken out of a column before its rows change groups.

use crate::permutation::pool::{Pool, value_at};
use crate::resample::design::Design;
use crate::resample::summaries::{ROUNDING, unit_scale};

/// A column about its median, in a unit of its own size, so that the commonest value of sparse
/// data becomes zero. Also the relative error that rounding the column may have left in that.
///
/// For a `quantile` the origin is that, and the unit is one that no outlier can set.
pub(super) fn centred(column: &[f64], quantile: Option<f64>) -> (Vec<f64>, f64) {
    let scale = unit_scale(column.iter().copied());
    let origin = value_at(column, quantile.unwrap_or(0.5)) / scale;
    let values: Vec<f64> = column.iter().map(|value| value / scale - origin).collect();
    let precision = if column.iter().all(|value| value.fract() == 0.0 && value.abs() < 9e15) {
        0.0
    } else if column.iter().all(|&value| f64::from(value as f32) == value) {
        f32::EPSILON.into()
    } else {
        f64::EPSILON
    };
    let mut reach = unit_scale(values.iter().copied());
    if quantile.is_some() {
        let distances = values.iter().map(|value| value.abs());
        let real = distances.filter(|&distance| distance > ROUNDING * origin.abs());
        reach = unit_scale([value_at(&Vec::from_iter(real.chain([reach])), 0.25)].into_iter());
    }
    let values = values.iter().map(|value| (value / reach).clamp(-1e100, 1e100));
    (values.collect(), (16.0 * precision * (1.0 + origin.abs() / reach)).min(1e-3))
}

/// Each unit's total `above`, less what its stratum's ratio predicts, and its total `below`.
pub(super) fn residuals(design: &Design, above: &[f64], below: &[f64]) -> Vec<[f64; 2]> {
    let totals = |unit| [above, below].map(|of| design.rows_of(unit).map(|row| of[row]).sum());
    let mut units: Vec<[f64; 2]> = (0..design.units()).map(totals).collect();
    for stratum in design.strata() {
        let [x, n] =
            [0, 1].map(|term| units[stratum.clone()].iter().map(|unit| unit[term]).sum::<f64>());
        let (ratio, sign) = if n == 0.0 { (0.0, 1.0) } else { (x / n, n.signum()) };
        for [x, n] in &mut units[stratum] {
            // A unit that has the pool's ratio must not keep a trace of rounding.
            let rest = *x - ratio * *n;
            *x = if rest.abs() > 1e-14 * x.abs() { sign * rest } else { 0.0 };
            *n *= sign;
        }
    }
    units
}

/// Measures each stratum from its own quantile, unless the groups have them in the same
/// proportions, to within a unit. Whole samples would otherwise differ by design.
pub(super) fn level_strata(pool: &Pool<'_, f64>, values: &mut [f64], probability: f64) {
    let (design, second) =
        (&pool.rows.design, |labels: &[u32]| f64::from(labels.iter().sum::<u32>()));
    let share = second(&pool.labels) / design.units() as f64;
    if design
        .strata()
        .all(|units| (share * units.len() as f64 - second(&pool.labels[units])).abs() < 1.0)
    {
        return;
    }
    for units in design.strata() {
        let rows = Vec::from_iter(units.flat_map(|unit| design.rows_of(unit)));
        let own = value_at(&Vec::from_iter(rows.iter().map(|&row| values[row])), probability);
        rows.into_iter().for_each(|row| values[row] -= own);
    }
}

/// Takes a plain difference of means out of `values`. It would swamp the variances of mixed groups,
/// whose pivots would then say nothing of the observed one's. Exchangeable rows show one so seldom,
/// about three times in a thousand, that their test stays all but exact.
pub(super) fn align(pool: &Pool<'_, f64>, values: &mut [f64]) {
    /// The square of a difference that is plain, in standard errors.
    const PLAIN: f64 = 8.9;
    let (design, mut groups) = (&pool.rows.design, vec![0.0; values.len()]);
    for (unit, &label) in pool.labels.iter().enumerate() {
        design.rows_of(unit).for_each(|row| groups[row] = label.into());
    }
    let ones = vec![1.0; values.len()];
    let [mut xg, mut xx, mut gg, mut ngg] = [0.0; 4];
    for ([x, n], [ng, _]) in
        residuals(design, values, &ones).into_iter().zip(residuals(design, &groups, &ones))
    {
        let g = ng / n;
        [xg, xx, gg, ngg] = [xg + x * g, xx + x * x, gg + g * g, ngg + ng * g];
    }
    if xg * xg * design.units() as f64 > PLAIN * xx * gg {
        values.iter_mut().zip(groups).for_each(|(value, group)| *value -= group * xg / ngg);
        let median = value_at(values, 0.5);
        values.iter_mut().for_each(|value| *value -= median);
    }
}
