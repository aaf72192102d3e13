//! Rows that each belong wholly to one class, and k-means.

use std::iter::zip;

use fearless_simd::{Level, dispatch};
use ndarray::{Array2, ArrayView2, Axis, CowArray, Ix2, aview1};
use rand::RngExt;

use super::kernels;
use super::shape::{Covariance, Normal};
use crate::Generator;
use crate::emission::contract::{Data, line};
use crate::numeric::random::choose;
use crate::numeric::tiles::tiles;

/// EM carries on from wherever k-means stops.
const MOST_ROUNDS: usize = 10;

pub(super) struct Partition<'a> {
    /// A line for each column.
    pub(super) lines: CowArray<'a, f64, Ix2>,
    pub(super) weights: Vec<f64>,
    pub(super) classes: Vec<usize>,
}

impl Partition<'_> {
    /// About `most` rows at even steps of weight, or all that count if they are no more, in one
    /// class. Their weights average one.
    pub(super) fn sample(data: &Data<'_>, width: usize, most: usize, rng: &mut Generator) -> Self {
        let (step, is_whole) = (data.total_weight / most as f64, data.weights.len() <= most);
        let (mut rows, mut weights, mut passed) =
            (Vec::new(), Vec::new(), step * rng.random::<f64>());
        for (row, &weight) in data.weights.iter().enumerate() {
            passed += weight;
            if weight > 0.0 && (is_whole || passed >= step) {
                rows.push(row);
                weights.push(if is_whole { weight } else { (passed / step).floor() });
                passed %= step;
            }
        }
        let average = weights.iter().sum::<f64>() / rows.len() as f64;
        weights.iter_mut().for_each(|weight| *weight /= average);
        let lines = gather((0..width).map(|column| data.line(column)), &rows).into();
        Self { lines, weights, classes: vec![0; rows.len()] }
    }

    pub(super) fn sizes(&self, classes: usize) -> Vec<f64> {
        let mut sizes = vec![0.0; classes];
        zip(&self.classes, &self.weights).for_each(|(&class, weight)| sizes[class] += weight);
        sizes
    }

    /// The classes' sums at `numbers`. If rows `are_free`, each first joins its densest class.
    pub(super) fn sums(&mut self, normal: Normal, numbers: &[f64], are_free: bool) -> Vec<f64> {
        let (classes, level) = (normal.classes(numbers.len()), Level::new());
        let mut scorer = kernels::scorer(level, normal, numbers);
        let (mut sums, mut scores) = (vec![0.0; classes * normal.sums_len()], Vec::new());
        for tile in tiles(0..self.weights.len(), 256) {
            let (rows, cells) = (tile.len(), self.lines.slice_axis(Axis(1), tile.clone().into()));
            let own = &mut self.classes[tile.clone()];
            scores.clear();
            scores.resize(classes * rows, 0.0);
            scorer.add_log_density(cells, &mut scores);
            if are_free {
                dispatch!(level, _simd => choose_highest(&mut scores, own));
            }
            scores.fill(0.0);
            for (at, (class, &weight)) in zip(own, &self.weights[tile]).enumerate() {
                scores[*class * rows + at] = weight;
            }
            scorer.accumulate(cells, &scores, &mut sums);
        }
        sums
    }

    /// Moves `centres`, which lie class after class, to the means of their rows.
    pub(super) fn recentre(&mut self, centres: &mut [f64], are_free: bool) {
        let round = Normal::new(self.lines.nrows(), Covariance::SharedSpherical);
        let sums = self.sums(round, &[centres, &[1.0][..]].concat(), are_free);
        for (centre, &[size, first, _]) in zip(centres, sums.as_chunks().0) {
            *centre += if size > 0.0 { first / size } else { 0.0 };
        }
    }

    /// Gives each row to the nearest of some random rows, and then runs k-means if `tries` is
    /// above one. Each centre is then the best of so many rows, drawn in proportion to their
    /// squared distance from the centres before (greedy k-means++).
    pub(super) fn divide(&mut self, classes: usize, tries: u32, rng: &mut Generator) {
        let (mut centres, mut chances) = (Vec::new(), self.weights.clone());
        let mut nearest = vec![f64::INFINITY; chances.len()];
        for class in 0..classes {
            let total = aview1(&chances).sum();
            let candidates = (0..if class == 0 { 1 } else { tries }).map(|_| {
                let row = choose(&chances, total, rng);
                let mut squares = squared_distances(self.lines.view(), |cells| cells[row]);
                zip(&mut squares, &nearest).for_each(|(own, other)| *own = own.min(*other));
                (aview1(&squares).dot(&aview1(&self.weights)), row, squares)
            });
            let (_, row, squares) = candidates.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a try");
            centres.extend(self.lines.column(row));
            nearest = squares;
            for ((chance, weight), &square) in zip(&mut chances, &self.weights).zip(&nearest) {
                *chance = weight * if tries > 1 { square } else { f64::from(square > 0.0) };
            }
        }
        for _ in 0..=if tries > 1 { MOST_ROUNDS } else { 0 } {
            let before = self.classes.clone();
            self.recentre(&mut centres, true);
            if self.classes == before {
                break;
            }
        }
    }
}

/// Each row's squared distance from the point that `centre` picks in each line.
pub(super) fn squared_distances(
    lines: ArrayView2<'_, f64>,
    centre: impl Fn(&[f64]) -> f64,
) -> Vec<f64> {
    let mut squares = vec![0.0; lines.ncols()];
    for cells in (0..lines.nrows()).map(|column| line(lines, column)) {
        dispatch!(Level::new(), _simd => add_squares(&mut squares, cells, centre(cells)));
    }
    squares
}

#[inline(always)]
fn add_squares(squares: &mut [f64], cells: &[f64], centre: f64) {
    for (square, cell) in zip(squares, cells) {
        *square += (cell - centre) * (cell - centre);
    }
}

/// Writes each row's class of the highest score.
#[inline(always)]
fn choose_highest(scores: &mut [f64], classes: &mut [usize]) {
    let (highest, others) = scores.split_at_mut(classes.len());
    classes.fill(0);
    for (class, scores) in others.chunks_exact(classes.len()).enumerate() {
        for ((own, highest), &score) in zip(&mut *classes, &mut *highest).zip(scores) {
            *own = std::hint::select_unpredictable(score > *highest, class + 1, *own);
            *highest = score.max(*highest);
        }
    }
}

/// Some `rows` of `lines`.
pub(super) fn gather<'a>(lines: impl Iterator<Item = &'a [f64]>, rows: &[usize]) -> Array2<f64> {
    let mut cells = Vec::new();
    lines.for_each(|line| cells.extend(rows.iter().map(|&row| line[row])));
    Array2::from_shape_vec((cells.len() / rows.len(), rows.len()), cells).expect("whole lines")
}
