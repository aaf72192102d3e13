//! Missing cells among correlated columns.
//!
//! With P the inverse covariance, the missing cells M of a row have covariance C = inverse(P_MM)
//! given the others, and mean residual -C P_MO e_O. The row's density is that of the row so filled
//! times sqrt(det(2 pi C)). So only a matrix as small as M is inverted, and filled rows take the
//! same path as complete ones. Here classes lie along the lanes, since few rows may be alike.

use std::f64::consts::TAU;
use std::ops::Range;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

use super::strips::{ROWS, Strip, vectors};
use crate::emission::normal::distribution::Whitener;
use crate::numeric::triangle::place;
use crate::numeric::vector::ln;

const LANES: usize = 8;
type Lanes = [f64; LANES];

/// The missing cells of a tile.
#[derive(Default)]
pub(super) struct Holes {
    /// For each group of classes, the means and then the whole of P. Made at the first hole.
    groups: Vec<Vec<Lanes>>,
    /// The row within its band and the column of each hole, row after row.
    places: Vec<(usize, usize)>,
    /// Where the holes of each band end.
    ends: Vec<usize>,
    /// Neighbouring rows that miss the same columns, and the holes of the first of them.
    runs: Vec<(Range<usize>, Range<usize>)>,
    /// For each group of classes, the mean residual of each hole.
    residuals: Vec<Lanes>,
}

impl Holes {
    pub(super) fn clear(&mut self) {
        self.places.clear();
        self.ends.clear();
        self.runs.clear();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// The row, the column and the mean residual of each hole in a band.
    #[inline(always)]
    pub(super) fn of_band(
        &self,
        band: usize,
        class: usize,
    ) -> impl Iterator<Item = (usize, usize, f64)> {
        let own = self.ends.get(band..band + 2).map_or(0..0, |ends| ends[0]..ends[1]);
        let residuals = &self.residuals[class / LANES * self.places.len()..][own.clone()];
        let holes = self.places[own].iter().zip(residuals);
        holes.map(move |(&(row, column), lanes)| (row % ROWS, column, lanes[class % LANES]))
    }

    /// Finds the holes and their residuals, and adds half of ln det(2 pi C) to the scores.
    pub(super) fn fill(
        &mut self,
        level: Level,
        bands: &[Strip],
        (means, whiteners): (&[Vec<f64>], &[Whitener]),
        scores: &mut [f64],
    ) {
        if self.groups.is_empty() {
            let precisions: Vec<_> = whiteners.iter().map(Whitener::precision).collect();
            let classes: Vec<_> = means.iter().zip(precisions.iter().cycle()).collect();
            let own: Vec<_> =
                classes.iter().map(|(means, all)| [&means[..], all].concat()).collect();
            let across = |group: &[Vec<f64>]| {
                let lanes = |at| std::array::from_fn(|lane| group[lane % group.len()][at]);
                (0..group[0].len()).map(lanes).collect()
            };
            self.groups = own.chunks(LANES).map(across).collect();
        }
        let (width, rows) = (means[0].len(), scores.len() / means.len());
        dispatch!(level, simd => self.find(simd, bands, width));
        dispatch!(level, simd => self.condition(simd, bands, (width, rows), scores));
    }

    #[inline(always)]
    fn find<S: Simd>(&mut self, simd: S, bands: &[Strip], width: usize) {
        self.ends.push(0);
        for (band, strips) in bands.chunks_exact(width).enumerate() {
            // A bit for each row of the band.
            let mut masks = Vec::with_capacity(width);
            let (mut incomplete, mut changes) = (0, 0);
            for (column, strip) in strips.iter().enumerate() {
                let mut mask = 0;
                for vector in 0..vectors::<S>() {
                    mask |=
                        strip.get(simd, vector).is_nan().to_bitmask() << (vector * S::f64s::LEN);
                }
                let above = band > 0 && bands[(band - 1) * width + column].0[ROWS - 1].is_nan();
                incomplete |= mask;
                changes |= mask ^ (mask << 1 | u64::from(above));
                masks.extend((mask != 0).then_some((column, mask)));
            }
            for row in (0..ROWS).filter(|row| incomplete >> row & 1 == 1) {
                let (first, at) = (self.places.len(), band * ROWS + row);
                let missing = masks.iter().filter(|(_, mask)| mask >> row & 1 == 1);
                self.places.extend(missing.map(|&(column, _)| (row, column)));
                match self.runs.last_mut() {
                    Some((rows, _)) if changes >> row & 1 == 0 => rows.end += 1,
                    _ => self.runs.push((at..at + 1, first..self.places.len())),
                }
            }
            self.ends.push(self.places.len());
        }
    }

    #[inline(always)]
    fn condition<S: Simd>(
        &mut self,
        simd: S,
        bands: &[Strip],
        (width, rows): (usize, usize),
        scores: &mut [f64],
    ) {
        let zero = f64x8::splat(simd, 0.0);
        let (mut covariance, mut known, mut pulls) =
            (Vec::new(), vec![zero; width], vec![zero; width]);
        self.residuals.clear();
        for (group, scores) in self.groups.iter().zip(scores.chunks_mut(LANES * rows)) {
            let (means, precision) = group.split_at(width);
            for (run, holes) in &self.runs {
                let holes = &self.places[holes.clone()];
                let gains = invert(simd, (precision, width), holes, &mut covariance).to_array();
                for (scores, gain) in scores.chunks_exact_mut(rows).zip(gains) {
                    scores[run.clone()].iter_mut().for_each(|score| *score += gain);
                }
                for row in run.clone() {
                    let strips = &bands[row / ROWS * width..][..width];
                    for ((known, strip), mean) in known.iter_mut().zip(strips).zip(means) {
                        *known = f64x8::load_array_ref(simd, mean) - strip.0[row % ROWS];
                    }
                    for &(_, column) in holes {
                        known[column] = zero;
                    }
                    for (pull, &(_, column)) in pulls.iter_mut().zip(holes) {
                        let mut sum = zero;
                        for (known, entry) in known.iter().zip(&precision[column * width..]) {
                            sum = known.mul_add(f64x8::load_array_ref(simd, entry), sum);
                        }
                        *pull = sum;
                    }
                    for hole in 0..holes.len() {
                        let mut residual = zero;
                        for (pull, &entry) in
                            pulls.iter().zip(&covariance[hole * holes.len()..][..holes.len()])
                        {
                            residual = pull.mul_add(entry, residual);
                        }
                        self.residuals.push(residual.to_array());
                    }
                }
            }
        }
    }

    /// Adds each row's share of its C to the classes' sums of products, and counts its holes.
    pub(super) fn add_covariances(
        &self,
        level: Level,
        (width, rows): (usize, usize),
        shares: &[f64],
        sums: &mut [f64],
    ) {
        let each = place(width + 1, 0) + width;
        let classes = shares.chunks(LANES * rows).zip(sums.chunks_mut(LANES * each));
        for (group, (shares, sums)) in self.groups.iter().zip(classes) {
            dispatch!(level, simd => self.add_to_group(simd, group, (width, rows), shares, sums));
        }
    }

    /// Inverting again costs less than the memory for every row's matrix could.
    #[inline(always)]
    fn add_to_group<S: Simd>(
        &self,
        simd: S,
        group: &[Lanes],
        (width, rows): (usize, usize),
        shares: &[f64],
        sums: &mut [f64],
    ) {
        let (mut covariance, products) = (Vec::new(), place(width + 1, 0));
        for (run, holes) in &self.runs {
            let holes = &self.places[holes.clone()];
            invert(simd, (&group[width..], width), holes, &mut covariance);
            let classes = shares.chunks_exact(rows).zip(sums.chunks_exact_mut(products + width));
            for (lane, (shares, sums)) in classes.enumerate() {
                let share: f64 = shares[run.clone()].iter().sum();
                for (i, &(_, row)) in holes.iter().enumerate() {
                    sums[products + row] += share;
                    for (&(_, column), entry) in
                        holes[..=i].iter().zip(&covariance[i * holes.len()..])
                    {
                        sums[place(row + 1, column + 1)] += share * entry.as_slice()[lane];
                    }
                }
            }
        }
    }
}

/// Makes `matrix` the whole of C, by Gauss and Jordan's elimination, and returns half of
/// ln det(2 pi C).
#[inline(always)]
fn invert<S: Simd>(
    simd: S,
    (precision, width): (&[Lanes], usize),
    holes: &[(usize, usize)],
    matrix: &mut Vec<f64x8<S>>,
) -> f64x8<S> {
    let (side, zero, one) = (holes.len(), f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
    matrix.clear();
    for &(_, row) in holes {
        for &(_, column) in holes {
            matrix.push(f64x8::load_array_ref(simd, &precision[row * width + column]));
        }
    }
    let mut log = zero;
    for pivot in 0..side {
        let variance = one / std::mem::replace(&mut matrix[pivot * side + pivot], one);
        log += ln(variance * TAU);
        for entry in &mut matrix[pivot * side..][..side] {
            *entry *= variance;
        }
        for row in (0..side).filter(|&row| row != pivot) {
            let factor = -std::mem::replace(&mut matrix[row * side + pivot], zero);
            for column in 0..side {
                let at = row * side + column;
                matrix[at] = factor.mul_add(matrix[pivot * side + column], matrix[at]);
            }
        }
    }
    log * 0.5
}
