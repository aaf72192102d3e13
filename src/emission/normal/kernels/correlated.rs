//! The pass over correlated columns.
//!
//! A class sums its shares times the products of (1, residuals) with itself, as a lower triangle.

use fearless_simd::{Level, dispatch, prelude::*};
use ndarray::ArrayView2;

use super::holes::Holes;
use super::narrow;
use super::strips::{ROWS, Strip, load, vectors};
use crate::emission::contract::Scorer;
use crate::emission::normal::distribution::Whitener;
use crate::emission::normal::shape::Normal;
use crate::numeric::triangle::place;

pub(super) struct Correlated {
    level: Level,
    means: Vec<Vec<f64>>,
    /// One for each class, or one for all.
    whiteners: Vec<Whitener>,
    bands: Vec<Strip>,
    residuals: Vec<Strip>,
    holes: Holes,
}

impl Correlated {
    pub(super) fn new(level: Level, normal: Normal, numbers: &[f64]) -> Self {
        let distinct = if normal.shape.is_shared() { 1 } else { usize::MAX };
        let spreads = normal.each_class(numbers).take(distinct);
        Self {
            level,
            means: normal.each_class(numbers).map(|[means, _]| means.to_vec()).collect(),
            whiteners: spreads.map(|[_, spread]| Whitener::new(spread, normal.width)).collect(),
            bands: Vec::new(),
            residuals: Vec::new(),
            holes: Holes::default(),
        }
    }

    #[inline(always)]
    fn score<S: Simd>(&mut self, simd: S, cells: ArrayView2<'_, f64>, scores: &mut [f64]) {
        let (width, rows) = cells.dim();
        self.holes.clear();
        if load(simd, cells, &mut self.bands) {
            self.holes.fill(self.level, &self.bands, (&self.means, &self.whiteners), scores);
        }
        if width <= narrow::WIDEST && self.holes.is_empty() {
            let classes = self.means.iter().zip(self.whiteners.iter().cycle());
            for ((means, whitener), scores) in classes.zip(scores.chunks_exact_mut(rows)) {
                let class = (&means[..], &whitener.inverse[..], whitener.peak());
                match width {
                    2 => narrow::score::<S, 2>(simd, &self.bands, class, scores),
                    3 => narrow::score::<S, 3>(simd, &self.bands, class, scores),
                    _ => narrow::score::<S, 4>(simd, &self.bands, class, scores),
                }
            }
            return;
        }
        // Each band of `add_up` is a whole number of blocks.
        let len = (width + 1).next_multiple_of(3) * rows.div_ceil(ROWS);
        self.residuals.resize(len, Strip::default());
        let residuals = &mut self.residuals[1..=width];
        for (band, strips) in self.bands.chunks_exact(width).enumerate() {
            let classes = self.means.iter().zip(self.whiteners.iter().cycle());
            for (class, (means, whitener)) in classes.enumerate() {
                for ((residuals, cells), &mean) in residuals.iter_mut().zip(strips).zip(means) {
                    for vector in 0..vectors::<S>() {
                        residuals.set::<S>(vector, cells.get(simd, vector) - mean);
                    }
                }
                for (row, column, residual) in self.holes.of_band(band, class) {
                    residuals[column].0[row] = residual;
                }
                let logs = log_densities(simd, residuals, &whitener.inverse, whitener.peak());
                logs.add_to(simd, &mut scores[class * rows + band * ROWS..(class + 1) * rows]);
            }
        }
    }

    #[inline(always)]
    fn add_up<S: Simd>(&mut self, simd: S, width: usize, shares: &[f64], sums: &mut [f64]) {
        let (classes, lines) = (self.means.len(), (width + 1).next_multiple_of(3));
        let each = sums.chunks_exact_mut(sums.len() / classes);
        for (class, (sums, shares)) in each.zip(shares.chunks(shares.len() / classes)).enumerate() {
            if width <= narrow::WIDEST && self.holes.is_empty() {
                let class = (&self.means[class][..], shares);
                match width {
                    2 => narrow::add_up::<S, 2>(simd, &self.bands, class, sums),
                    3 => narrow::add_up::<S, 3>(simd, &self.bands, class, sums),
                    _ => narrow::add_up::<S, 4>(simd, &self.bands, class, sums),
                }
                continue;
            }
            // Scaling by root shares lets one copy of the residuals serve as both factors.
            let bands = self.residuals.chunks_exact_mut(lines).zip(self.bands.chunks_exact(width));
            for (band, (scaled, strips)) in bands.enumerate() {
                let Some((roots, scaled)) = scaled.split_first_mut() else { return };
                roots.fill(&shares[band * ROWS..]);
                for vector in 0..vectors::<S>() {
                    roots.set::<S>(vector, roots.get(simd, vector).sqrt());
                }
                for ((scaled, cells), &mean) in
                    scaled.iter_mut().zip(strips).zip(&self.means[class])
                {
                    for vector in 0..vectors::<S>() {
                        let residual = cells.get(simd, vector) - mean;
                        scaled.set::<S>(vector, residual * roots.get(simd, vector));
                    }
                }
                for (row, column, residual) in self.holes.of_band(band, class) {
                    scaled[column].0[row] = residual * roots.0[row];
                }
            }
            let (triples, blocks) = (self.residuals.as_chunks().0, lines / 3);
            let sums = &mut sums[..place(width + 1, 0)];
            for top in 0..blocks {
                for left in 0..top {
                    add_block::<S, false>(simd, triples, blocks, [top, left], sums);
                }
                add_block::<S, true>(simd, triples, blocks, [top, top], sums);
            }
        }
    }
}

/// `peak` less half the squared length of each row once whitened, two columns at a time.
#[inline(always)]
fn log_densities<S: Simd>(simd: S, residuals: &[Strip], inverse: &[f64], peak: f64) -> Strip {
    let (zero, mut logs) = (S::f64s::splat(simd, 0.0), Strip::default());
    for first in (0..vectors::<S>()).step_by(4) {
        let (mut squares, odd) = ([zero; 4], residuals.len() % 2);
        if odd == 1 {
            for (vector, square) in squares.iter_mut().enumerate() {
                let white = residuals[0].get(simd, first + vector) * inverse[0];
                *square = white * white;
            }
        }
        let (mut row, mut rest) = (odd, &inverse[odd..]);
        while row < residuals.len() {
            let (upper, lower);
            (upper, rest) = rest.split_at(row + 1);
            (lower, rest) = rest.split_at(row + 2);
            let mut whites = [[zero; 2]; 4];
            for (vector, white) in whites.iter_mut().enumerate() {
                white[1] = residuals[row + 1].get(simd, first + vector) * lower[row + 1];
            }
            for ((strip, &upper), &lower) in residuals.iter().zip(upper).zip(lower) {
                for (vector, white) in whites.iter_mut().enumerate() {
                    let residual = strip.get(simd, first + vector);
                    *white = [residual.mul_add(upper, white[0]), residual.mul_add(lower, white[1])];
                }
            }
            for (square, [upper, lower]) in squares.iter_mut().zip(whites) {
                *square = upper.mul_add(upper, lower.mul_add(lower, *square));
            }
            row += 2;
        }
        for (vector, square) in squares.into_iter().enumerate() {
            logs.set::<S>(first + vector, square.mul_add(-0.5, peak));
        }
    }
    logs
}

/// Adds the products of one triple of lines with another, over bands of `blocks` triples, to the
/// triangle `sums`. Nine sums and their factors fit in sixteen registers.
#[inline(always)]
fn add_block<S: Simd, const DIAGONAL: bool>(
    simd: S,
    triples: &[[Strip; 3]],
    blocks: usize,
    [top, left]: [usize; 2],
    sums: &mut [f64],
) {
    let (mut lanes, mut band) = ([[S::f64s::splat(simd, 0.0); 3]; 3], 0);
    while band < triples.len() {
        let (rows, columns) = (&triples[band + top], &triples[band + left]);
        for vector in 0..vectors::<S>() {
            for (i, lanes) in lanes.iter_mut().enumerate() {
                let factor = rows[i].get(simd, vector);
                for (j, sum) in lanes.iter_mut().enumerate() {
                    if !DIAGONAL || j <= i {
                        *sum = factor.mul_add(columns[j].get(simd, vector), *sum);
                    }
                }
            }
        }
        band += blocks;
    }
    for (i, lanes) in lanes.into_iter().enumerate() {
        let (first, len) = (place(3 * top + i, 0) + 3 * left, if DIAGONAL { i + 1 } else { 3 });
        // Lines that only round the last triple up fall past the end.
        if let Some(sums) = sums.get_mut(first..first + len) {
            for (sum, lanes) in sums.iter_mut().zip(lanes) {
                *sum += lanes.reduce_sum();
            }
        }
    }
}

impl Scorer for Correlated {
    fn add_log_density(&mut self, cells: ArrayView2<'_, f64>, scores: &mut [f64]) {
        dispatch!(self.level, simd => self.score(simd, cells, scores));
    }

    fn accumulate(&mut self, cells: ArrayView2<'_, f64>, shares: &[f64], sums: &mut [f64]) {
        dispatch!(self.level, simd => self.add_up(simd, cells.nrows(), shares, sums));
        self.holes.add_covariances(self.level, cells.dim(), shares, sums);
    }
}
