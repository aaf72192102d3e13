//! The variance of a statistic of a time series.
//!
//! The statistic on the rows before a cut, or on those after it, gives the summed influence of the
//! rows up to that cut. No row gets a new neighbour, so this suits statistics of lags too. The
//! long-run variance of the steps from cut to cut is then estimated from their lowest cosine
//! transforms (Lazarus, Lewis, Stock and Watson 2018), after taking out an AR(1).
//!
//! Half of a series says far less than half about a slope on time, so there such steps are much too
//! large. Leaving out one piece at a time gives the steps too, with the opposite fault: its new
//! neighbours enlarge those of a lag. For a mean the two agree.

use std::f64::consts::PI;
use std::ops::Range;

use super::jackknife::Share;
use crate::bootstrap::source::Variant;

/// A series cut into pieces of about one length.
pub(super) struct Cuts {
    rows: usize,
    pieces: usize,
    transforms: usize,
}

impl Cuts {
    pub(super) fn new(rows: usize, budget: usize) -> Self {
        let transforms = (0.4 * (rows as f64).cbrt().powi(2)).round() as usize;
        let pieces = (budget / 2).min(4 * transforms).max(50).min(rows);
        Self { rows, pieces, transforms: transforms.min(pieces / 2) }
    }

    pub(super) fn count(&self) -> usize {
        2 * self.pieces - 1
    }

    fn piece(&self, number: usize) -> Range<usize> {
        let row = |piece: usize| (piece as u64 * self.rows as u64 / self.pieces as u64) as usize;
        row(number)..row(number + 1)
    }

    /// The series without each piece, and then each stretch. `rows` lists its rows.
    pub(super) fn variant<'a>(&self, number: usize, rows: &'a [u32]) -> Variant<'a> {
        match number.checked_sub(self.pieces) {
            None => Variant::Replaced { out: &rows[self.piece(number)], into: &[] },
            Some(cut) => Variant::Stretch(self.stretch(cut)),
        }
    }

    /// The longer side of a cut.
    fn stretch(&self, cut: usize) -> Range<usize> {
        let row = self.piece(cut).end;
        if 2 * row < self.rows { row..self.rows } else { 0..row }
    }

    /// `values` are the statistic on each [`variant`](Self::variant).
    pub(super) fn share(&self, estimate: f64, values: &[f64], is_total: bool) -> Share {
        let influence = |rows: usize, value: f64| {
            let part = rows as f64 / self.rows as f64;
            if is_total { value - part * estimate } else { part * (value - estimate) }
        };
        let (without, of_stretches) = values.split_at(self.pieces);
        let up_to_cut = of_stretches.iter().enumerate().map(|(cut, &value)| {
            let stretch = self.stretch(cut);
            influence(stretch.len(), value) * if stretch.start == 0 { 1.0 } else { -1.0 }
        });
        let sums: Vec<f64> = [0.0].into_iter().chain(up_to_cut).chain([0.0]).collect();
        let by_cuts = self.variance(sums.windows(2).map(|pair| pair[1] - pair[0]).collect());
        let step = |(piece, &value)| influence(self.rows - self.piece(piece).len(), value);
        let by_pieces = self.variance(without.iter().enumerate().map(step).collect());
        // A quantile, whose values repeat, takes too little notice of a piece. And the lesser of two
        // sound estimates would be too small on average.
        let is_smooth = without.windows(2).all(|pair| pair[0] != pair[1]);
        let variance = if is_smooth && 2.0 * by_pieces < by_cuts { by_pieces } else { by_cuts };
        Share { weight: 1.0, variance, freedom: self.transforms as f64, ..Share::default() }
    }

    /// The variance of the sum of `steps`.
    fn variance(&self, steps: Vec<f64>) -> f64 {
        let product = |lag: usize| steps.iter().zip(&steps[lag..]).map(|(a, b)| a * b).sum::<f64>();
        let correlation = product(1) / product(0).max(f64::MIN_POSITIVE);
        let unbiased = correlation + (1.0 + 3.0 * correlation) / self.pieces as f64;
        let slope = unbiased.clamp(-0.97, 0.97);
        let shocks: Vec<f64> = steps.windows(2).map(|pair| pair[1] - slope * pair[0]).collect();

        let count = shocks.len() as f64;
        let power = |frequency: usize| {
            // Each cosine follows from the two before it.
            let first = libm::cos(PI * frequency as f64 / (2.0 * count));
            let (twice_step, mut before, mut cosine) = (4.0 * first * first - 2.0, first, first);
            let terms = shocks.iter().map(|shock| {
                (before, cosine) = (cosine, twice_step * cosine - before);
                shock * before
            });
            terms.sum::<f64>().powi(2) * 2.0 / count
        };
        let mean_power = (1..=self.transforms).map(power).sum::<f64>() / self.transforms as f64;
        self.pieces as f64 * mean_power / (1.0 - slope).powi(2)
    }
}
