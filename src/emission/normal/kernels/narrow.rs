//! The pass over a few correlated columns with no cell missing, which stays in registers.
//!
//! `D` is the number of columns. Bands and sums are those of the general pass.

use fearless_simd::prelude::*;

use super::strips::{ROWS, Strip, vectors};
use crate::numeric::triangle::place;

/// The most columns whose sums fit in registers.
pub(super) const WIDEST: usize = 4;

/// Adds the log densities of one class to `scores`.
#[inline(always)]
pub(super) fn score<S: Simd, const D: usize>(
    simd: S,
    bands: &[Strip],
    (means, inverse, peak): (&[f64], &[f64], f64),
    scores: &mut [f64],
) {
    let (means, inverse, zero) = (&means[..D], &inverse[..place(D, 0)], S::f64s::splat(simd, 0.0));
    for (strips, scores) in bands.as_chunks::<D>().0.iter().zip(scores.chunks_mut(ROWS)) {
        let mut logs = Strip::default();
        for vector in 0..vectors::<S>() {
            let (mut residuals, mut square) = ([zero; D], zero);
            for i in 0..D {
                residuals[i] = strips[i].get(simd, vector) - means[i];
                let mut white = residuals[i] * inverse[place(i, i)];
                for j in 0..i {
                    white = residuals[j].mul_add(inverse[place(i, j)], white);
                }
                square = white.mul_add(white, square);
            }
            logs.set::<S>(vector, square.mul_add(-0.5, peak));
        }
        logs.add_to(simd, scores);
    }
}

/// Adds the rows to the `sums` of one class.
#[inline(always)]
pub(super) fn add_up<S: Simd, const D: usize>(
    simd: S,
    bands: &[Strip],
    (means, shares): (&[f64], &[f64]),
    sums: &mut [f64],
) {
    let (means, zero) = (&means[..D], S::f64s::splat(simd, 0.0));
    let (mut lanes, mut own) = ([zero; (WIDEST + 1) * (WIDEST + 2) / 2], Strip::default());
    for (strips, shares) in bands.as_chunks::<D>().0.iter().zip(shares.chunks(ROWS)) {
        own.fill(shares);
        for vector in 0..vectors::<S>() {
            let (share, mut residuals) = (own.get(simd, vector), [zero; D]);
            lanes[0] += share;
            for i in 0..D {
                residuals[i] = strips[i].get(simd, vector) - means[i];
                let (weighted, row) = (share * residuals[i], place(i + 1, 0));
                lanes[row] += weighted;
                for j in 0..i + 1 {
                    lanes[row + j + 1] = weighted.mul_add(residuals[j], lanes[row + j + 1]);
                }
            }
        }
    }
    for (sum, lanes) in sums[..place(D + 1, 0)].iter_mut().zip(lanes) {
        *sum += lanes.reduce_sum();
    }
}
