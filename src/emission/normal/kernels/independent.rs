//! The pass over columns that are independent within a class. A missing cell is masked.
//!
//! For each column, a class sums the shares of the rows that have it, and those times its residual
//! and times the square of that.

use std::f64::consts::TAU;

use fearless_simd::{Level, dispatch, f64x2, prelude::*};
use ndarray::ArrayView2;

use super::strips::{ROWS, Strip, load, vectors};
use crate::emission::contract::Scorer;
use crate::emission::normal::shape::Normal;
use crate::numeric::vector::ln_in_place;

pub(super) struct Independent {
    level: Level,
    /// Class after class, for each column.
    means: Vec<f64>,
    /// The log density is the peak plus the bend times the squared residual.
    bends: Vec<f64>,
    peaks: Vec<f64>,
    /// Of each class, over all columns.
    total_peaks: Vec<f64>,
    bands: Vec<Strip>,
    shares: Vec<Strip>,
    has_holes: bool,
}

impl Independent {
    pub(super) fn new(level: Level, normal: Normal, numbers: &[f64]) -> Self {
        let len = normal.classes(numbers.len()) * normal.width;
        let (mut means, mut peaks) = (Vec::with_capacity(len), Vec::with_capacity(len));
        for [own, spread] in normal.each_class(numbers) {
            means.extend(own);
            peaks.extend((0..normal.width).map(|column| spread[normal.diagonal(column)]));
        }
        let bends = peaks.iter().map(|variance| -0.5 / variance).collect();
        dispatch!(level, simd => ln_in_place(simd, &mut peaks));
        peaks.iter_mut().for_each(|log| *log = -0.5 * (*log + TAU.ln()));
        let total_peaks = peaks.chunks_exact(normal.width).map(|own| own.iter().sum()).collect();
        let (bands, shares) = (Vec::new(), Vec::new());
        Self { level, means, bends, peaks, total_peaks, bands, shares, has_holes: false }
    }

    #[inline(always)]
    fn score<S: Simd, const HOLES: bool>(&self, simd: S, width: usize, scores: &mut [f64]) {
        let rows = scores.len() / self.total_peaks.len();
        for (band, strips) in self.bands.chunks_exact(width).enumerate() {
            for (class, &total_peak) in self.total_peaks.iter().enumerate() {
                let own = class * width..(class + 1) * width;
                let (means, bends) = (&self.means[own.clone()], &self.bends[own.clone()]);
                let (peaks, mut logs) = (&self.peaks[own], Strip::default());
                for first in (0..vectors::<S>()).step_by(4) {
                    let mut sums = [S::f64s::splat(simd, if HOLES { 0.0 } else { total_peak }); 4];
                    for column in 0..width {
                        for (vector, sum) in sums.iter_mut().enumerate() {
                            let residual = strips[column].get(simd, first + vector) - means[column];
                            let next = (residual * bends[column]).mul_add(residual, *sum);
                            *sum = match HOLES {
                                true => residual.is_nan().select(*sum, next + peaks[column]),
                                false => next,
                            };
                        }
                    }
                    for (vector, sum) in sums.into_iter().enumerate() {
                        logs.set::<S>(first + vector, sum);
                    }
                }
                logs.add_to(simd, &mut scores[class * rows + band * ROWS..(class + 1) * rows]);
            }
        }
    }

    #[inline(always)]
    fn add_up<S: Simd, const HOLES: bool>(
        &mut self,
        simd: S,
        width: usize,
        shares: &[f64],
        sums: &mut [[f64; 3]],
    ) {
        let (rows, zero) = (shares.len() / self.total_peaks.len(), S::f64s::splat(simd, 0.0));
        let bands = rows.div_ceil(ROWS);
        self.shares.resize(bands * self.total_peaks.len(), Strip::default());
        let mut sizes = Vec::with_capacity(self.total_peaks.len());
        for (strips, shares) in self.shares.chunks_exact_mut(bands).zip(shares.chunks_exact(rows)) {
            let mut size = zero;
            for (strip, shares) in strips.iter_mut().zip(shares.chunks(ROWS)) {
                strip.fill(shares);
                for vector in 0..vectors::<S>() {
                    size += strip.get(simd, vector);
                }
            }
            sizes.push(size.reduce_sum());
        }

        for column in (0..width - 1).step_by(2) {
            self.add_columns::<S, HOLES, 2>(simd, (column, width), &sizes, sums);
        }
        if width % 2 == 1 {
            self.add_columns::<S, HOLES, 1>(simd, (width - 1, width), &sizes, sums);
        }
    }

    /// Adds `C` columns from the `left`, which share four sets of lanes and each load of a share.
    #[inline(always)]
    fn add_columns<S: Simd, const HOLES: bool, const C: usize>(
        &self,
        simd: S,
        (left, width): (usize, usize),
        sizes: &[f64],
        sums: &mut [[f64; 3]],
    ) {
        let zero = S::f64s::splat(simd, 0.0);
        for (class, shares) in self.shares.chunks_exact(self.bands.len() / width).enumerate() {
            let (means, mut lanes) = (&self.means[class * width + left..][..C], [[zero; 3]; 4]);
            for (band, shares) in shares.iter().enumerate() {
                let cells = &self.bands[band * width + left..][..C];
                for vector in 0..vectors::<S>() {
                    for column in 0..C {
                        let [size, first, second] = &mut lanes[(vector * C + column) % 4];
                        let mut share = shares.get(simd, vector);
                        let mut residual = cells[column].get(simd, vector) - means[column];
                        if HOLES {
                            let is_missing = residual.is_nan();
                            share = is_missing.select(zero, share);
                            residual = is_missing.select(zero, residual);
                            *size += share;
                        }
                        *first += share * residual;
                        *second = (share * residual).mul_add(residual, *second);
                    }
                }
            }
            for (column, [size, moments @ ..]) in
                sums[class * width + left..][..C].iter_mut().enumerate()
            {
                let mut all = lanes[column];
                for set in 1..4 / C {
                    let [a, b, c] = lanes[set * C + column];
                    all = [all[0] + a, all[1] + b, all[2] + c];
                }
                *size += if HOLES { all[0].reduce_sum() } else { sizes[class] };
                // The two moments are folded together, one in the even lanes and one in the odd.
                let mixed = all[1].zip_low(all[2]) + all[1].zip_high(all[2]);
                let mut pair = f64x2::load_array_ref(simd, moments);
                for lanes in mixed.as_slice().as_chunks().0 {
                    pair += f64x2::load_array_ref(simd, lanes);
                }
                *moments = pair.to_array();
            }
        }
    }
}

impl Scorer for Independent {
    fn add_log_density(&mut self, cells: ArrayView2<'_, f64>, scores: &mut [f64]) {
        self.has_holes = dispatch!(self.level, simd => load(simd, cells, &mut self.bands));
        match self.has_holes {
            true => dispatch!(self.level, s => self.score::<_, true>(s, cells.nrows(), scores)),
            false => dispatch!(self.level, s => self.score::<_, false>(s, cells.nrows(), scores)),
        }
    }

    fn accumulate(&mut self, cells: ArrayView2<'_, f64>, shares: &[f64], sums: &mut [f64]) {
        let (width, sums) = (cells.nrows(), sums.as_chunks_mut().0);
        match self.has_holes {
            true => dispatch!(self.level, s => self.add_up::<_, true>(s, width, shares, sums)),
            false => dispatch!(self.level, s => self.add_up::<_, false>(s, width, shares, sums)),
        }
    }
}
