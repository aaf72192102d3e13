//! A tile of cells, laid out for vectors: rows lie along the lanes.

use fearless_simd::prelude::*;
use ndarray::ArrayView2;

use crate::emission::contract::line;

/// Four of the widest vectors, whose independent sums hide the latency of each.
pub(super) const ROWS: usize = 32;

/// One number for each of [`ROWS`] rows.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Strip(pub(super) [f64; ROWS]);

impl Strip {
    /// At most a strip of values, and then zeros.
    #[inline(always)]
    pub(super) fn fill(&mut self, values: &[f64]) {
        match values.first_chunk() {
            Some(&whole) => self.0 = whole,
            None => {
                self.0 = [0.0; ROWS];
                self.0[..values.len()].copy_from_slice(values);
            }
        }
    }

    #[inline(always)]
    pub(super) fn get<S: Simd>(&self, simd: S, vector: usize) -> S::f64s {
        S::f64s::from_slice(simd, &self.0[vector * S::f64s::LEN..][..S::f64s::LEN])
    }

    #[inline(always)]
    pub(super) fn set<S: Simd>(&mut self, vector: usize, value: S::f64s) {
        value.store_slice(&mut self.0[vector * S::f64s::LEN..][..S::f64s::LEN]);
    }

    /// Adds its first numbers to as many `sums` as there are.
    #[inline(always)]
    pub(super) fn add_to<S: Simd>(&self, simd: S, sums: &mut [f64]) {
        match sums.first_chunk_mut::<ROWS>() {
            Some(whole) => {
                for (vector, sums) in whole.chunks_exact_mut(S::f64s::LEN).enumerate() {
                    (S::f64s::from_slice(simd, sums) + self.get(simd, vector)).store_slice(sums);
                }
            }
            None => sums.iter_mut().zip(&self.0).for_each(|(sum, value)| *sum += value),
        }
    }
}

/// How many vectors make a strip.
#[inline(always)]
pub(super) fn vectors<S: Simd>() -> usize {
    ROWS / S::f64s::LEN
}

/// Copies `cells` into bands of [`ROWS`] rows, each with a strip for every column. Returns whether
/// any is missing.
#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, cells: ArrayView2<'_, f64>, bands: &mut Vec<Strip>) -> bool {
    let width = cells.nrows();
    bands.resize(width * cells.ncols().div_ceil(ROWS), Strip::default());
    // Cells are too small to overflow, so only a missing one makes their sum NaN.
    let mut sums = [S::f64s::splat(simd, 0.0); 4];
    for column in 0..width {
        for (band, values) in line(cells, column).chunks(ROWS).enumerate() {
            let strip = &mut bands[band * width + column];
            strip.fill(values);
            for vector in 0..vectors::<S>() {
                sums[vector % 4] += strip.get(simd, vector);
            }
        }
    }
    (sums[0] + sums[1] + sums[2] + sums[3]).reduce_sum().is_nan()
}
