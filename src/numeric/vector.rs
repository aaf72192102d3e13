//! Vector arithmetic on slices, to be inlined into a dispatched function.
//!
//! Lane counts are fixed, and only the softmax fuses a multiply with an add, so all else gives the
//! same bits on every instruction set.

use std::f64::consts::{LOG2_E, SQRT_2};

use fearless_simd::{f64x8, prelude::*, u64x8};

/// ln 2 in two parts, the first short enough that its product with an exponent is exact.
const LN_2_HEAD: f64 = 0.693_147_180_369_123_8;
const LN_2_TAIL: f64 = 1.908_214_929_270_587_7e-10;
/// From here to twice as much, floats are one apart, so the low bits hold an integer.
const TWO_TO_52: f64 = (1u64 << 52) as f64;
const EXPONENT_BIAS: f64 = 1023.0;

/// A vector of `W` floats.
pub(crate) trait Lanes<S: Simd, const W: usize>:
    SimdFloat<S, Element = f64, Array = [f64; W]>
{
}
impl<S: Simd, const W: usize, V: SimdFloat<S, Element = f64, Array = [f64; W]>> Lanes<S, W> for V {}

/// How many floats the processor's own vectors hold.
#[inline(always)]
pub(crate) fn native_lanes<S: Simd>(_: S) -> usize {
    S::f64s::LEN
}

#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, left: &[f64], right: &[f64]) -> f64 {
    let (left, left_tail) = left.as_chunks::<8>();
    let (right, right_tail) = right.as_chunks::<8>();
    let mut lanes = f64x8::splat(simd, 0.0);
    for (a, b) in left.iter().zip(right) {
        lanes += f64x8::load_array_ref(simd, a) * f64x8::load_array_ref(simd, b);
    }
    let mut sum = lanes.reduce_sum();
    for (a, b) in left_tail.iter().zip(right_tail) {
        sum += a * b;
    }
    sum
}

#[inline(always)]
pub(crate) fn sum<S: Simd>(simd: S, values: &[f64]) -> f64 {
    let ((whole, tail), mut lanes) = (values.as_chunks::<8>(), f64x8::splat(simd, 0.0));
    for values in whole {
        lanes += f64x8::load_array_ref(simd, values);
    }
    tail.iter().fold(lanes.reduce_sum(), |sum, value| sum + value)
}

/// The sum of the logarithms of numbers whose product, in every eighth place, is at most 1e290.
#[inline(always)]
pub(crate) fn sum_of_logs<S: Simd>(simd: S, values: &[f64]) -> f64 {
    let ((whole, tail), mut lanes) = (values.as_chunks::<8>(), [1.0; 8]);
    lanes[..tail.len()].copy_from_slice(tail);
    let mut lanes = f64x8::load_array(simd, lanes);
    for values in whole {
        lanes *= f64x8::load_array_ref(simd, values);
    }
    ln(lanes).reduce_sum()
}

/// `sum += factor * values`
#[inline(always)]
pub(crate) fn add_scaled(sum: &mut [f64], factor: f64, values: &[f64]) {
    for (total, value) in sum.iter_mut().zip(values) {
        *total += factor * value;
    }
}

/// `values *= factors`
#[inline(always)]
pub(crate) fn multiply(values: &mut [f64], factors: &[f64]) {
    for (value, factor) in values.iter_mut().zip(factors) {
        *value *= factor;
    }
}

/// A macro, because a closure would not inherit the dispatched function's instruction set.
macro_rules! in_place {
    ($simd:ident, $values:ident, $function:expr) => {
        let (chunks, tail) = $values.as_chunks_mut::<8>();
        for chunk in chunks {
            *chunk = $function(f64x8::load_array_ref($simd, chunk)).to_array();
        }
        if !tail.is_empty() {
            store($function(load($simd, tail)), tail);
        }
    };
}

/// The exponential of numbers that are at most zero. Results below 1e-300 become zero.
#[inline(always)]
pub(crate) fn exp_in_place<S: Simd>(simd: S, values: &mut [f64]) {
    in_place!(simd, values, exp::<S, false>);
}

/// The logarithm of numbers from zero to 1e290.
#[inline(always)]
pub(crate) fn ln_in_place<S: Simd>(simd: S, values: &mut [f64]) {
    in_place!(simd, values, ln);
}

/// Turns log-odds, class after class, into shares of each row, and writes the logarithm of what
/// they summed to. A row that is impossible in every class gets zeros and minus infinity.
#[inline(always)]
pub(crate) fn softmax<S: Simd>(
    simd: S,
    odds: &mut [f64],
    normalisers: &mut [f64],
    scratch: &mut [f64],
) {
    let peaks = &mut scratch[..normalisers.len()];
    weighted_softmax(simd, odds, &[], [normalisers, peaks]);
    ln_in_place(simd, normalisers);
    add_scaled(normalisers, 1.0, peaks);
}

/// As [`softmax`], with each row's shares summing to its weight, or to one if `weights` is empty.
/// It takes no logarithm: a row's odds summed to its total times the exponential of its peak.
#[inline(always)]
pub(crate) fn weighted_softmax<S: Simd>(
    simd: S,
    odds: &mut [f64],
    weights: &[f64],
    [totals, peaks]: [&mut [f64]; 2],
) {
    let rows = totals.len();
    let whole = rows - rows % 32;
    for first in (0..whole).step_by(32) {
        softmax_of::<S, 4>(simd, odds, weights, [totals, peaks], (first, 8));
    }
    for first in (whole..rows).step_by(8) {
        softmax_of::<S, 1>(simd, odds, weights, [totals, peaks], (first, (rows - first).min(8)));
    }
}

/// `N` vectors of `len` rows each, side by side.
#[inline(always)]
fn softmax_of<S: Simd, const N: usize>(
    simd: S,
    odds: &mut [f64],
    weights: &[f64],
    [totals, peaks]: [&mut [f64]; 2],
    (first, len): (usize, usize),
) {
    let (rows, own, one) = (totals.len(), first..first + N * len, f64x8::splat(simd, 1.0));
    let (mut peak, mut total) = ([f64x8::splat(simd, f64::MIN); N], [f64x8::splat(simd, 0.0); N]);
    let mut at = first;
    while let Some(odds) = odds.get(at..at + N * len) {
        for (vector, peak) in peak.iter_mut().enumerate() {
            let odds = load(simd, &odds[vector * len..][..len]);
            *peak = odds.simd_gt(*peak).select(odds, *peak);
        }
        at += rows;
    }
    at = first;
    while let Some(odds) = odds.get_mut(at..at + N * len) {
        for (vector, total) in total.iter_mut().enumerate() {
            let odds = &mut odds[vector * len..][..len];
            let relative = exp::<S, true>(load(simd, odds) - peak[vector]);
            *total += relative;
            store(relative, odds);
        }
        at += rows;
    }
    let (totals, peaks, weights) =
        (&mut totals[own.clone()], &mut peaks[own.clone()], weights.get(own));
    let mut factors = [one; N];
    for (vector, factor) in factors.iter_mut().enumerate() {
        store(total[vector], &mut totals[vector * len..][..len]);
        store(peak[vector], &mut peaks[vector * len..][..len]);
        if let Some(weights) = weights {
            *factor = load(simd, &weights[vector * len..][..len]);
        }
        *factor /= total[vector].max(one);
    }
    at = first;
    while let Some(odds) = odds.get_mut(at..at + N * len) {
        for (vector, &factor) in factors.iter().enumerate() {
            let odds = &mut odds[vector * len..][..len];
            store(load(simd, odds) * factor, odds);
        }
        at += rows;
    }
}

/// At most eight values, and then zeros.
#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, values: &[f64]) -> f64x8<S> {
    let mut padded = [0.0; 8];
    padded[..values.len()].copy_from_slice(values);
    f64x8::load_array(simd, padded)
}

#[inline(always)]
fn store<S: Simd>(vector: f64x8<S>, values: &mut [f64]) {
    values.copy_from_slice(&vector.to_array()[..values.len()]);
}

/// `a * b + c`
#[inline(always)]
fn step<S: Simd, const FUSED: bool>(
    a: f64x8<S>,
    b: impl SimdInto<f64x8<S>, S>,
    c: impl SimdInto<f64x8<S>, S>,
) -> f64x8<S> {
    let (b, c): (f64x8<S>, f64x8<S>) = (b.simd_into(a.simd), c.simd_into(a.simd));
    if FUSED { a.mul_add(b, c) } else { a * b + c }
}

#[inline(always)]
fn exp<S: Simd, const FUSED: bool>(x: f64x8<S>) -> f64x8<S> {
    const FLUSH_BELOW: f64 = -690.0;
    const INVERSE_FACTORIALS: [f64; 14] = {
        let (mut terms, mut k) = ([1.0; 14], 1);
        while k < terms.len() {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    // x = n ln 2 + r, with |r| at most ln 2 / 2.
    let biased = step::<S, FUSED>(x, LOG2_E, TWO_TO_52 + EXPONENT_BIAS);
    let n = biased - (TWO_TO_52 + EXPONENT_BIAS);
    let r = step::<S, FUSED>(n, -LN_2_TAIL, step::<S, FUSED>(n, -LN_2_HEAD, x));
    let two_to_n: f64x8<S> = (biased.bitcast::<u64x8<S>>() << 52).bitcast();
    let result = polynomial::<S, FUSED, _>(r, &INVERSE_FACTORIALS) * two_to_n;
    x.simd_ge(FLUSH_BELOW).select(result, f64x8::splat(x.simd, 0.0))
}

#[inline(always)]
pub(crate) fn ln<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    const FRACTION: u64 = (1 << 52) - 1;
    const ODD_RECIPROCALS: [f64; 10] = {
        let (mut terms, mut k) = ([1.0; 10], 1);
        while k < terms.len() {
            terms[k] = 1.0 / (2 * k + 1) as f64;
            k += 1;
        }
        terms
    };
    // x = 2^n m, with m within a factor sqrt 2 of one. Scaling first makes subnormals normal.
    let bits: u64x8<S> = (x * TWO_TO_52).bitcast();
    let m: f64x8<S> = ((bits & FRACTION) | 1f64.to_bits()).bitcast();
    let n: f64x8<S> = ((bits >> 52) | TWO_TO_52.to_bits()).bitcast();
    let n = n - (TWO_TO_52 + EXPONENT_BIAS + 52.0);
    let is_high = m.simd_gt(SQRT_2);
    let (m, n) = (is_high.select(m * 0.5, m), is_high.select(n + 1.0, n));
    // ln m = 2 atanh s
    let s = (m - 1.0) / (m + 1.0);
    let result = n * LN_2_HEAD
        + ((s + s) * polynomial::<S, false, _>(s * s, &ODD_RECIPROCALS) + n * LN_2_TAIL);
    x.simd_gt(0.0).select(result, f64x8::splat(x.simd, f64::NEG_INFINITY))
}

/// Horner's rule on the even and odd terms apart, which halves the chain of dependent steps.
#[inline(always)]
fn polynomial<S: Simd, const FUSED: bool, const N: usize>(
    x: f64x8<S>,
    coefficients: &[f64; N],
) -> f64x8<S> {
    let square = x * x;
    let mut even = f64x8::splat(x.simd, coefficients[N - 2]);
    let mut odd = f64x8::splat(x.simd, coefficients[N - 1]);
    for pair in coefficients[..N - 2].as_chunks::<2>().0.iter().rev() {
        even = step::<S, FUSED>(even, square, pair[0]);
        odd = step::<S, FUSED>(odd, square, pair[1]);
    }
    step::<S, FUSED>(odd, x, even)
}

/// Every instruction set that this processor can run.
#[cfg(test)]
pub(crate) fn available_levels() -> Vec<fearless_simd::Level> {
    use fearless_simd::Level;
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let narrower = [best.as_avx2().map(Level::Avx2), best.as_sse4_2().map(Level::Sse4_2)];
    #[cfg(not(target_arch = "x86_64"))]
    let narrower = [None];
    [best, Level::baseline()].into_iter().chain(narrower.into_iter().flatten()).collect()
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use fearless_simd::dispatch;

    use super::*;

    #[test]
    fn exp_matches_the_standard_library_at_every_level() {
        let mut inputs: Vec<f64> = (0..20_001).map(|i| f64::from(i) * -0.0344).collect();
        inputs.extend([-1e-300, -1e-9, -800.0, -1e300, f64::NEG_INFINITY]);
        for level in available_levels() {
            let mut results = inputs.clone();
            dispatch!(level, simd => exp_in_place(simd, &mut results));
            for (input, result) in inputs.iter().zip(results) {
                assert_relative_eq!(result, input.exp(), epsilon = 0.0, max_relative = 5e-16);
            }
        }
    }

    #[test]
    fn ln_matches_the_standard_library_at_every_level() {
        let mut inputs: Vec<f64> = (0..20_001).map(|i| 1e4 * 0.964f64.powi(i)).collect();
        inputs.extend([0.0, 5e-324, 1.0, 1.0 - 1e-16, 1.0 + 1e-9, SQRT_2, 1e290]);
        for level in available_levels() {
            let mut results = inputs.clone();
            dispatch!(level, simd => ln_in_place(simd, &mut results));
            for (input, result) in inputs.iter().zip(results) {
                assert_relative_eq!(result, input.ln(), epsilon = 0.0, max_relative = 7e-16);
            }
        }
    }
}
