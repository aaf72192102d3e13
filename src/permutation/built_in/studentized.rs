//! Built-in differences between two groups, over their standard errors.
//!
//! Dividing makes the permutation distribution match the sampling distribution in large samples,
//! however else the groups differ (Chung and Romano 2013).

use fearless_simd::{f64x8, mask64x8, prelude::*};

use super::centring::{align, centred, level_strata, residuals};
use super::quantile::{Ranks, Room};
use crate::bootstrap::Statistic;
use crate::error::{Result, require};
use crate::permutation::pool::Pool;
use crate::resample::design::Design;
use crate::resample::summaries::{require_probability, unit_scale};

/// A variance is at least this share of the pool's, since less may be only rounding.
const LEAST_VARIANCE: f64 = 1e-10;

/// One metric of a pool, ready for any split.
pub(super) struct Metric {
    form: Form,
    /// The units in each group.
    sizes: [f64; 2],
    least_variance: f64,
    /// The error that the data's own rounding may cause in a statistic of about 1.
    pub(super) rounding: f64,
}

/// What is kept of each unit. Below, x is its total, less what the pool predicts of it, and n is
/// its denominator, which for a mean is its number of rows.
enum Form {
    /// Welch's t for units of one size: x and x².
    Mean(Terms<2>),
    /// For units of unequal sizes: x, n, x², xn and n².
    Ratio(Terms<5>),
    /// With p the second group's share of the stratum, x and (1 - 2p) x². Also the sum of p² x².
    /// Each stratum then counts as it should, whatever its share.
    Stratified(Terms<2>, f64),
    /// n, x and the sum of squares s, then the products of every two.
    Variance(Terms<9>),
    Quantile(Ranks),
}

/// `N` numbers for each unit.
struct Terms<const N: usize> {
    /// Those of eight units at a time, up to the last that are not all zero.
    lanes: Vec<[[f64; 8]; N]>,
    totals: [f64; N],
}

impl<const N: usize> Terms<N> {
    fn new(of_unit: impl Iterator<Item = [f64; N]>) -> Self {
        let (mut lanes, mut totals) = (Vec::new(), [0.0; N]);
        for (unit, terms) in of_unit.enumerate().filter(|(_, terms)| *terms != [0.0; N]) {
            lanes.resize(unit / 16 * 2 + 2, [[0.0; 8]; N]);
            for term in 0..N {
                lanes[unit / 8][term][unit % 8] = terms[term];
                totals[term] += terms[term];
            }
        }
        Self { lanes, totals }
    }

    /// The sums of each group.
    #[inline(always)]
    fn sums<S: Simd>(&self, simd: S, mask: &[u64]) -> [[f64; N]; 2] {
        // Two sets of sums, so that an addition need not wait for the last.
        let mut sums = [[f64x8::splat(simd, 0.0); N]; 2];
        for (lanes, &word) in self.lanes.chunks(8).zip(mask) {
            let mut word = word;
            for two in lanes.as_chunks::<2>().0 {
                for (sums, lanes) in sums.iter_mut().zip(two) {
                    let is_second = mask64x8::from_bitmask(simd, word & 0xff);
                    for (sum, lanes) in sums.iter_mut().zip(lanes) {
                        *sum = is_second.select(*sum + f64x8::load_array_ref(simd, lanes), *sum);
                    }
                    word >>= 8;
                }
            }
        }
        let mut groups = [self.totals; 2];
        for term in 0..N {
            groups[1][term] = (sums[0][term] + sums[1][term]).reduce_sum();
            groups[0][term] -= groups[1][term];
        }
        groups
    }
}

fn form_of_ratio(pool: &Pool<'_, f64>, above: &[f64], below: &[f64]) -> Form {
    let design = &pool.rows.design;
    let units = residuals(design, above, below);
    if !design.is_stratified() {
        let is_even =
            units.iter().all(|unit| (unit[1] - units[0][1]).abs() <= 1e-14 * unit[1].abs());
        return match is_even {
            true => Form::Mean(Terms::new(units.iter().map(|&[x, n]| [x / n, (x / n).powi(2)]))),
            false => {
                Form::Ratio(Terms::new(units.iter().map(|&[x, n]| [x, n, x * x, x * n, n * n])))
            }
        };
    }
    let shares = design.strata().flat_map(|units| {
        let second = pool.labels[units.clone()].iter().sum::<u32>();
        std::iter::repeat_n(f64::from(second) / units.len() as f64, units.len())
    });
    let units: Vec<(f64, f64)> = units.iter().map(|unit| unit[0]).zip(shares).collect();
    let terms = Terms::new(units.iter().map(|&(x, p)| [x, (1.0 - 2.0 * p) * x * x]));
    Form::Stratified(terms, units.iter().map(|(x, p)| (p * x).powi(2)).sum())
}

impl Metric {
    /// The metric that begins at a column of the pool.
    pub(super) fn new(pool: &Pool<'_, f64>, statistic: Statistic, first: usize) -> Result<Self> {
        let (design, column) = (&pool.rows.design, |at| pool.rows.column(at));
        let probability = statistic.probability();
        probability.into_iter().try_for_each(require_probability)?;
        let (mut values, rounding) = centred(&column(first), probability);
        let form = match statistic {
            Statistic::Mean if design.grouping().is_none() => {
                Form::Mean(Terms::new(values.iter().map(|&x| [x, x * x])))
            }
            Statistic::Mean => form_of_ratio(pool, &values, &vec![1.0; design.rows]),
            Statistic::Ratio => {
                let [above, below] = [first, first + 1].map(|at| {
                    let scale = unit_scale(column(at).iter().copied());
                    column(at).iter().map(|value| value / scale).collect::<Vec<_>>()
                });
                for (label, sample) in [(0, "first"), (1, "second")] {
                    let units = (0..design.units()).filter(|&unit| pool.labels[unit] == label);
                    let sum: f64 =
                        units.flat_map(|unit| design.rows_of(unit)).map(|row| below[row]).sum();
                    let what = format!("the sum of column {} of the {sample} sample", first + 1);
                    require(sum != 0.0, &what, sum, "other than zero, to divide by")?;
                }
                form_of_ratio(pool, &above, &below)
            }
            Statistic::Variance => {
                level_strata(pool, &mut values, 0.5);
                align(pool, &mut values);
                Form::Variance(Terms::new((0..design.units()).map(|unit| {
                    let sum = |power| design.rows_of(unit).map(|row| values[row].powi(power)).sum();
                    let [n, x, s]: [f64; 3] = [0, 1, 2].map(sum);
                    [n, x, s, n * n, x * x, s * s, n * x, n * s, x * s]
                })))
            }
            Statistic::Median | Statistic::Quantile(_) => {
                let probability = probability.unwrap_or(0.5);
                level_strata(pool, &mut values, probability);
                Form::Quantile(Ranks::new(design, &values, probability))
            }
        };
        let pooled = match &form {
            Form::Mean(terms) => terms.totals[1] / (design.units() as f64).powi(2),
            Form::Ratio(terms) => terms.totals[2] / terms.totals[4] / design.units() as f64,
            Form::Stratified(_, squares) => *squares,
            Form::Variance(terms) => terms.totals[5] / (design.rows as f64).powi(2),
            Form::Quantile(_) => LEAST_VARIANCE,
        };
        let least_variance = (LEAST_VARIANCE * pooled).max(f64::MIN_POSITIVE);
        let sizes =
            [pool.first_units(), design.units() - pool.first_units()].map(|size| size as f64);
        Ok(Self { form, sizes, least_variance, rounding })
    }

    /// Whether pivots centre on zero, as those of variances and quantiles under strata need not.
    pub(super) fn is_centred(&self, design: &Design) -> bool {
        !design.is_stratified() || matches!(self.form, Form::Stratified(..))
    }

    /// The first group's statistic less the second's, over its standard error. It is zero where a
    /// group has no statistic, which as any fixed choice leaves the test exact.
    #[inline(always)]
    pub(super) fn pivot<S: Simd>(&self, simd: S, mask: &[u64], room: &mut Room) -> f64 {
        match &self.form {
            Form::Mean(terms) => self.t(each(terms.sums(simd, mask), self.sizes, mean)),
            Form::Variance(terms) => self.t(each(terms.sums(simd, mask), self.sizes, variance)),
            Form::Stratified(terms, squares) => {
                self.t([[0.0, *squares], terms.sums(simd, mask)[1]])
            }
            Form::Ratio(terms) => self.deviate(terms.sums(simd, mask).map(ratio)),
            Form::Quantile(ranks) => self.deviate(ranks.sides(mask, room)),
        }
    }

    #[inline(always)]
    fn t(&self, [[a, of_a], [b, of_b]]: [[f64; 2]; 2]) -> f64 {
        let (difference, variance) = (a - b, of_a + of_b);
        // Where there is no spread, a difference of mere rounding must not be magnified.
        let is_none = variance < self.least_variance && difference.abs() <= self.rounding + 1e-14;
        if is_none || !(difference + variance).is_finite() {
            return 0.0;
        }
        difference / variance.max(self.least_variance).sqrt()
    }

    /// For variances on few degrees of freedom, which differ from split to split: the normal
    /// deviate that is about as rare as t is on Welch's.
    #[inline(always)]
    fn deviate(&self, [[a, of_a, for_a], [b, of_b, for_b]]: [[f64; 3]; 2]) -> f64 {
        let t = self.t([[a, of_a], [b, of_b]]);
        let [of_a, of_b] = [of_a, of_b].map(|variance| variance.max(self.least_variance));
        let share = of_a / (of_a + of_b);
        let unsteadiness = share.powi(2) / for_a.max(1.0) + (1.0 - share).powi(2) / for_b.max(1.0);
        if t == 0.0 {
            t
        } else {
            (libm::log1p(t * t * unsteadiness) / unsteadiness).sqrt().copysign(t)
        }
    }
}

#[inline(always)]
fn each<T>([a, b]: [T; 2], sizes: [f64; 2], of: impl Fn(T, f64) -> [f64; 2]) -> [[f64; 2]; 2] {
    [of(a, sizes[0]), of(b, sizes[1])]
}

// Each of these gives a group's statistic and the variance of that.

#[inline(always)]
fn mean([x, xx]: [f64; 2], units: f64) -> [f64; 2] {
    [x / units, (xx * units - x * x) / (units * units * (units - 1.0))]
}

/// Also the degrees of freedom, from Kish's count of units of unequal sizes.
fn ratio([x, n, xx, xn, nn]: [f64; 5]) -> [f64; 3] {
    // What is left of the pool's denominator may be only rounding.
    let ratio = if n.abs() > 1e-12 { x / n } else { f64::NAN };
    let freedom = (n * n / nn.max(1e-16 * n * n) - 1.0).max(1.0);
    let squares = xx - 2.0 * ratio * xn + ratio * ratio * nn;
    [ratio, squares / (n * n) * (freedom + 1.0) / freedom, freedom]
}

fn variance([n, x, s, nn, xx, ss, nx, ns, xs]: [f64; 9], units: f64) -> [f64; 2] {
    let (mean, square) = (x / n, s / n);
    // A unit's influence is s + b x + c n.
    let (b, c) = (-2.0 * mean, 2.0 * mean * mean - square);
    let influences = ss + b * b * xx + c * c * nn + 2.0 * (b * xs + c * ns + b * c * nx);
    [(square - mean * mean) * n / (n - 1.0), influences / (n - 1.0).powi(2) * units / (units - 1.0)]
}
