//! Turning a line for each class into vectors with a class in each lane, and back.

use fearless_simd::{f64x8, prelude::*};

#[inline(always)]
fn eight_from(first: usize) -> std::ops::Range<usize> {
    first..first + 8
}

#[inline(always)]
fn load_eight<S: Simd, const W: usize>(simd: S, eight: &[[f64; W]; 8]) -> [f64x8<S>; W] {
    let mut block = [f64x8::splat(simd, 0.0); W];
    for (part, values) in block.iter_mut().zip(eight.as_flattened().as_chunks().0) {
        *part = f64x8::load_array_ref(simd, values);
    }
    block
}

/// Puts each of `lines`, which are as long as `vectors`, in a lane. Any further lanes get `spare`.
#[inline(always)]
pub(super) fn to_lanes<S: Simd, const W: usize>(
    simd: S,
    lines: &[f64],
    spare: f64,
    vectors: &mut [[f64; W]],
) {
    let len = vectors.len();
    let (eights, rest) = vectors.as_chunks_mut::<8>();
    for (index, eight) in eights.iter_mut().enumerate() {
        let mut block = [f64x8::splat(simd, spare); W];
        for (lane, part) in block.iter_mut().enumerate() {
            if let Some(values) = lines.get(eight_from(lane * len + 8 * index)) {
                *part = f64x8::from_slice(simd, values);
            }
        }
        for _ in 0..W.ilog2() {
            let before = block;
            for pair in 0..W / 2 {
                (block[2 * pair], block[2 * pair + 1]) =
                    before[pair].interleave(before[W / 2 + pair]);
            }
        }
        for (part, values) in block.iter().zip(eight.as_flattened_mut().as_chunks_mut().0) {
            *values = part.to_array();
        }
    }
    for (place, vector) in (len - len % 8..).zip(rest) {
        for (lane, entry) in vector.iter_mut().enumerate() {
            *entry = lines.get(lane * len + place).copied().unwrap_or(spare);
        }
    }
}

/// Adds each lane of `vectors` to one of `lines`, if there are so many. With `factors`, one for
/// each vector, it writes their products instead.
#[inline(always)]
pub(super) fn to_lines<S: Simd, const W: usize>(
    simd: S,
    vectors: &[[f64; W]],
    factors: Option<&[f64]>,
    lines: &mut [f64],
) {
    let (len, (eights, rest)) = (vectors.len(), vectors.as_chunks::<8>());
    for (index, eight) in eights.iter().enumerate() {
        let mut block = load_eight(simd, eight);
        for _ in 0..W.ilog2() {
            let before = block;
            for pair in 0..W / 2 {
                (block[pair], block[W / 2 + pair]) =
                    before[2 * pair].deinterleave(before[2 * pair + 1]);
            }
        }
        for (lane, part) in block.into_iter().enumerate() {
            if let Some(values) = lines.get_mut(eight_from(lane * len + 8 * index)) {
                match factors {
                    Some(factors) => {
                        part * f64x8::from_slice(simd, &factors[eight_from(8 * index)])
                    }
                    None => part + f64x8::from_slice(simd, values),
                }
                .store_slice(values);
            }
        }
    }
    for (place, vector) in (len - len % 8..).zip(rest) {
        for (entry, value) in lines[place..].iter_mut().step_by(len).zip(vector) {
            *entry = factors.map_or(*entry + value, |factors| value * factors[place]);
        }
    }
}

/// Adds the lanes of each of `vectors` to its total.
#[inline(always)]
pub(super) fn add_across<S: Simd, const W: usize>(
    simd: S,
    vectors: &[[f64; W]],
    totals: &mut [f64],
) {
    let ((eights, rest), (of_eights, of_rest)) = (vectors.as_chunks(), totals.as_chunks_mut());
    for (eight, totals) in eights.iter().zip(of_eights) {
        let mut block = load_eight(simd, eight);
        // Each step adds the neighbouring lanes of two parts, and queues the result behind the rest.
        for pair in 0..W - 1 {
            let (even, odd) = block[2 * pair % W].deinterleave(block[(2 * pair + 1) % W]);
            block[pair] = even + odd;
        }
        *totals = (f64x8::load_array_ref(simd, totals) + block[W - 2]).to_array();
    }
    for (vector, total) in rest.iter().zip(of_rest) {
        *total += vector.iter().sum::<f64>();
    }
}
