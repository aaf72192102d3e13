//! Tables that need no search, because their classes lie plainly apart.
//!
//! A rival maximum has to make do with one class for two of these, in order to spend two on the
//! rows of one. So there is none higher if merging any two loses far more than splitting any gains.
//! Stray rows, skew and long tails make other maxima, so each class must also pass for normal.

use std::iter::zip;

use fearless_simd::{Level, Simd, dispatch};
use ndarray::{Array2, Axis, aview1};
use statrs::function::gamma::digamma;

use super::estimation::Collapse;
use super::partition::{Partition, gather, squared_distances};
use super::shape::{Covariance, Normal};
use crate::Generator;
use crate::emission::contract::{Data, line};
use crate::numeric::vector::{add_scaled, dot, ln_in_place};

/// What chance alone lets another class gain, for each of its parameters.
const CHANCE: f64 = 1.5;
/// The gain of a split is only estimated, and several classes may split at once.
const SAFETY: f64 = 3.0;
/// A normal class of n rows and d columns seldom seems to gain more than this times sqrt(n d).
const NOISE: f64 = 1.1;
/// A class is searched for a split in about so many of its rows, and in so many ways of each kind.
const ROWS: usize = 2048;
const WAYS: usize = 12;

impl Normal {
    /// The classes' sizes and numbers, at the one start that `data` needs if there is such a one.
    pub(crate) fn evident_start(
        self,
        data: &Data<'_>,
        classes: usize,
        rng: &mut Generator,
    ) -> Option<[Vec<f64>; 2]> {
        if data.weights.len() / classes < self.fewest_rows()
            || (0..self.width).any(|column| aview1(data.line(column)).sum().is_nan())
        {
            return None;
        }
        // Counts may be proportions, so it is distinct rows that give chance its room.
        let unit = data.total_weight / data.weights.iter().filter(|&&it| it > 0.0).count() as f64;
        let chance = CHANCE * unit * (1 + self.width + self.spread_len()) as f64;
        for is_whitened in [false, false, true] {
            let mut sample =
                self.partition(data, classes, (4 + 2 * classes.ilog2(), is_whitened), rng);
            let mut numbers = self.of_partition(data, classes, &mut sample);
            let (start, sums) = (numbers.clone(), sample.sums(self, &numbers, true));
            let scale = data.total_weight / sample.weights.len() as f64;
            let sizes: Vec<f64> = sample.sizes(classes).iter().map(|size| scale * size).collect();
            // Where no start can succeed, one is enough to name the column.
            if self.is_flat(&sums, &start) && self.is_flat(data.totals, data.one_class) {
                return Some([sizes, start]);
            }
            if self.estimate(&sums, &[], &mut numbers).is_ok()
                && self.merges_lose(&numbers, &sizes, chance)
            {
                return self.confirmed(data, numbers, chance);
            }
        }
        None
    }

    /// A smaller class can pass for normal whatever it holds.
    fn fewest_rows(self) -> usize {
        5 * (self.side() + 1)
    }

    /// Whether the classes have no spread along one and the same combination of columns.
    fn is_flat(self, sums: &[f64], numbers: &[f64]) -> bool {
        let pooled = self.update(sums, &mut numbers.to_vec());
        matches!(self.collapse(numbers, &pooled, &pooled), Some(Collapse::Plane(_)))
    }

    /// Puts a sample's classes to the test on all rows.
    fn confirmed(
        self,
        data: &Data<'_>,
        mut numbers: Vec<f64>,
        chance: f64,
    ) -> Option<[Vec<f64>; 2]> {
        let (rows, classes) = (data.weights.len(), self.classes(numbers.len()));
        let (lines, weights) = (data.table.cells(0..rows), data.weights.to_vec());
        let mut all = Partition { lines, weights, classes: vec![0; rows] };
        self.estimate(&all.sums(self, &numbers, true), &[], &mut numbers).ok()?;
        let (sizes, mut members) = (all.sizes(classes), vec![Vec::new(); classes]);
        for row in (0..rows).filter(|&row| all.weights[row] > 0.0) {
            members[all.classes[row]].push(row);
        }
        let mut gain = 0.0;
        for ((own, members), size) in self.each_class(&numbers).zip(members).zip(&sizes) {
            let step = members.len().checked_sub(self.fewest_rows())? / ROWS + 1;
            let members: Vec<usize> = members.into_iter().step_by(step).collect();
            let lines = gather((0..self.width).map(|column| data.line(column)), &members);
            let weights = aview1(data.weights).select(Axis(0), &members);
            let own = self.split_gain(own, lines, &(&weights / weights.sum()).to_vec());
            // Only a covariance of its own absorbs a class's chance stretches.
            let is_own =
                self.shape == Covariance::Full || self.width == 1 && !self.shape.is_shared();
            let leeway = if is_own { 1.0 } else { 3.0 };
            let noise = leeway * NOISE * (self.width as f64 / members.len() as f64).sqrt();
            gain = f64::max(gain, size * (own < noise).then_some(own)?);
        }
        let least = chance + SAFETY * gain + self.unevenness(&numbers, &sizes);
        self.merges_lose(&numbers, &sizes, least).then_some([sizes, numbers])
    }

    /// Whether merging any two classes lowers the log-likelihood by more than `least`. Rows count
    /// in one class only, which understates the loss.
    fn merges_lose(self, numbers: &[f64], sizes: &[f64], least: f64) -> bool {
        let (classes, total) =
            (Vec::from_iter(self.each_class(numbers)), sizes.iter().sum::<f64>());
        let volumes = Vec::from_iter(classes.iter().map(|[_, spread]| self.log_volume(spread)));
        let loss = |a: usize, b: usize| {
            let (size, [own, other]) = (sizes[a] + sizes[b], [classes[a], classes[b]]);
            let (p, q) = (sizes[a] / size, sizes[b] / size);
            let mut merged = Vec::from_iter(zip(own[1], other[1]).map(|(a, b)| p * a + q * b));
            let gaps = Vec::from_iter(zip(own[0], other[0]).map(|(a, b)| a - b));
            let widened = if self.shape.is_shared() { total } else { size };
            self.add_square(&gaps, p * q * size / widened, &mut merged);
            let widening = self.log_volume(&merged) - p * volumes[a] - q * volumes[b];
            0.5 * widened * widening - size * entropy(p)
        };
        (0..classes.len()).all(|a| (0..a).all(|b| loss(a, b) > least))
    }

    /// About what a row would gain if its class were split, side by side or into a core and tails.
    /// `shares` sum to one.
    fn split_gain(self, class: [&[f64]; 2], lines: Array2<f64>, shares: &[f64]) -> f64 {
        let mut white = lines.clone();
        self.whiten(class, &mut white);
        let mut gain = dispatch!(Level::new(), simd => gain_by_scale(simd, &white, shares));
        for column in (0..self.width).step_by(self.width.div_ceil(WAYS)) {
            let given = (line(lines.view(), column), class[0][column]);
            let whitened = (line(white.view(), column), 0.0);
            for cut in [given, whitened].into_iter().take(1 + usize::from(self.is_correlated())) {
                gain = gain
                    .max(dispatch!(Level::new(), simd => gain_by_cut(simd, &white, shares, cut)));
            }
        }
        gain
    }
}

fn entropy(share: f64) -> f64 {
    -share * share.ln() - (1.0 - share) * (1.0 - share).ln()
}

/// What a row gains from a scale of its own about the mean or about one of a few rows, beyond what
/// a normal row would. It is infinite if some row lies too far out to be a normal one.
#[inline(always)]
fn gain_by_scale<S: Simd>(simd: S, white: &Array2<f64>, shares: &[f64]) -> f64 {
    let (width, rows) = (white.nrows() as f64, shares.len());
    // Laurent and Massart's bound on a chi-squared variable, passed in one class of a hundred.
    let tail = (100.0 * rows as f64).ln();
    let (farthest, mut gain) = (width + 2.0 * (width * tail).sqrt() + 2.0 * tail, 0f64);
    for centre in (0..rows).step_by(rows.div_ceil(WAYS)).map(Some).chain([None]) {
        let mut squares =
            squared_distances(white.view(), |cells| centre.map_or(0.0, |at| cells[at]));
        match centre {
            Some(row) => squares[row] = width,
            None if squares.iter().any(|&square| square > farthest) => return f64::INFINITY,
            None => {}
        }
        squares.iter_mut().for_each(|square| *square = 0.5 * *square + f64::MIN_POSITIVE);
        ln_in_place(simd, &mut squares);
        gain = gain.max(0.5 * width * (digamma(0.5 * width) - dot(simd, &squares, shares)));
    }
    gain
}

/// What a row gains from two means, which k-means finds from a cut through `heights` at `level`.
#[inline(always)]
fn gain_by_cut<S: Simd>(
    simd: S,
    white: &Array2<f64>,
    shares: &[f64],
    (heights, mut level): (&[f64], f64),
) -> f64 {
    /// The halves of a normal class gain this much of their entropy, -ln(1 - 2 / pi) / ln 4.
    const NORMAL: f64 = 0.7302;
    let (mut heights, mut above, mut gain) = (heights.to_vec(), shares.to_vec(), 0.0);
    for _ in 0..6 {
        for ((above, &share), &height) in zip(&mut above, shares).zip(&heights) {
            *above = if height > level { share } else { 0.0 };
        }
        let (share, mut square) = (aview1(&above).sum(), 0.0);
        heights.fill(0.0);
        for column in 0..white.nrows() {
            let cells = line(white.view(), column);
            let pull = dot(simd, cells, &above);
            add_scaled(&mut heights, pull, cells);
            square += pull * pull;
        }
        level = 0.5 * square * (1.0 / share - 1.0 / (1.0 - share));
        let left = 1.0 - square / (share * (1.0 - share));
        gain = -0.5 * left.max(0.0).ln() - NORMAL * entropy(share);
    }
    // A cut with no row on one side says that the class is no normal one.
    if gain.is_nan() { f64::INFINITY } else { gain }
}
