//! A logit's gradient and curvature, summed in registers over a tile of rows.

use fearless_simd::{f64x8, prelude::*};
use ndarray::ArrayView2;

use crate::emission::contract::line;
use crate::numeric::vector::load;

pub(super) const TILE: usize = 512;
/// For a class with a higher prior, 1 - p and the residual come from the other classes.
const LIKELY: f64 = 0.75;

pub(super) struct Tile<'a> {
    pub(super) covariates: ArrayView2<'a, f64>,
    pub(super) weights: &'a [f64],
    /// A line for each class.
    pub(super) priors: Vec<&'a [f64]>,
    pub(super) shares: Vec<&'a [f64]>,
}

/// Expands `$body` for each whole vector of `$rows`, and once more for any remainder.
macro_rules! for_eights {
    ($rows:expr, $at:ident, $len:ident => $body:block) => {
        let ($len, whole) = (8, $rows - $rows % 8);
        for index in 0..whole / 8 {
            let $at = 8 * index;
            $body
        }
        if let ($at, $len @ 1..) = (whole, $rows % 8) $body
    };
}

impl Tile<'_> {
    /// Adds to the lower triangle of the curvature, and to the gradient in the line below it.
    #[inline(always)]
    pub(super) fn add_to<S: Simd>(&self, simd: S, sums: &mut [f64]) {
        let (width, zero) = (self.covariates.nrows(), f64x8::splat(simd, 0.0));
        let (size, rows) = ((self.priors.len() - 1) * width, self.weights.len());
        // The priors and the residuals of the unlikely classes.
        let mut others = [[zero; 2]; TILE / 8];
        for_eights!(rows, at, len => {
            let (weight, mut own) = (load(simd, &self.weights[at..at + len]), [zero; 2]);
            for (priors, shares) in self.priors.iter().zip(&self.shares) {
                let p = load(simd, &priors[at..at + len]);
                own[0] += p.simd_lt(LIKELY).select(p, zero);
                own[1] += p.simd_lt(LIKELY).select(load(simd, &shares[at..at + len]) - weight * p, zero);
            }
            others[at / 8] = own;
        });
        for (k, l) in (1..self.priors.len()).flat_map(|k| (1..=k).map(move |l| (k, l))) {
            for (top, left) in (0..width)
                .step_by(4)
                .flat_map(|top| (0..=top).step_by(4).map(move |left| (top, left)))
            {
                let block = match (k == l, top == left) {
                    (true, true) => self.block::<S, true, true>(simd, &others, [k, l, top, left]),
                    (true, false) => self.block::<S, true, false>(simd, &others, [k, l, top, left]),
                    (false, true) => self.block::<S, false, true>(simd, &others, [k, l, top, left]),
                    (false, false) => {
                        self.block::<S, false, false>(simd, &others, [k, l, top, left])
                    }
                };
                let [k, l] = [k, l].map(|class| (class - 1) * width);
                for (a, block) in (top..width).zip(block) {
                    sums[size * size + k + a] += block[4];
                    for (b, sum) in (left..=a).zip(&block[..4]) {
                        sums[(k + a) * size + l + b] += sum;
                        if k != l && a != b {
                            sums[(k + b) * size + l + a] += sum;
                        }
                    }
                }
            }
        }
    }

    /// The curvature between classes `k` and `l`, in four columns from `top` and four from `left`.
    /// Where both pairs are the same, each line ends with its gradient.
    #[inline(always)]
    fn block<S: Simd, const SAME_CLASS: bool, const SAME_COLUMNS: bool>(
        &self,
        simd: S,
        others: &[[f64x8<S>; 2]; TILE / 8],
        [k, l, top, left]: [usize; 4],
    ) -> [[f64; 5]; 4] {
        let (rows, last) = (self.weights.len().min(TILE), self.covariates.nrows() - 1);
        let (own, other, shares) =
            (&self.priors[k][..rows], &self.priors[l][..rows], &self.shares[k][..rows]);
        // Places past the last column repeat it, and go unread.
        let mut columns = [[own; 2]; 4];
        for (offset, pair) in columns.iter_mut().enumerate() {
            pair[0] = &line(self.covariates, last.min(top + offset))[..rows];
            pair[1] = &line(self.covariates, last.min(left + offset))[..rows];
        }
        let mut lanes = [[f64x8::splat(simd, 0.0); 5]; 4];
        for_eights!(rows, at, len => {
            let (p, [unlikely, surplus]) = (load(simd, &own[at..at + len]), others[at / 8]);
            let (expected, is_unlikely) = (p * load(simd, &self.weights[at..at + len]), p.simd_lt(LIKELY));
            let residual = is_unlikely.select(load(simd, &shares[at..at + len]) - expected, -surplus);
            let term = match SAME_CLASS {
                true => expected * is_unlikely.select(1.0 - p, unlikely),
                false => expected * -load(simd, &other[at..at + len]),
            };
            for a in 0..4 {
                let value = load(simd, &columns[a][0][at..at + len]);
                for b in 0..if SAME_COLUMNS { a + 1 } else { 4 } {
                    let second = load(simd, &columns[b][usize::from(!SAME_COLUMNS)][at..at + len]);
                    lanes[a][b] = (term * value).mul_add(second, lanes[a][b]);
                }
                if SAME_CLASS && SAME_COLUMNS {
                    lanes[a][4] = residual.mul_add(value, lanes[a][4]);
                }
            }
        });
        let mut block = [[0.0; 5]; 4];
        for (sum, lanes) in block.as_flattened_mut().iter_mut().zip(lanes.as_flattened()) {
            *sum = lanes.reduce_sum();
        }
        block
    }
}
