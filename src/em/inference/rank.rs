//! Which directions the data determine, and their covariance.

use fearless_simd::{Level, dispatch};
use ndarray::{Array1, Array2, ArrayRef1, Axis};

use crate::em::Information;
use crate::error::{Error, Result};
use crate::numeric::triangle;
use crate::numeric::vector::add_scaled;

/// Along a ridge the curvature, scaled to a unit diagonal, is as far from zero as the estimate is
/// from the maximum.
const RIDGE: f64 = 1e-6;
/// Score products have no first-order error on a ridge, so only rounding needs cutting.
const RIDGE_IN_SCORES: f64 = 1e-10;
/// How many standard errors, with the other numbers held, a flat direction is taken to span.
pub(super) const FLAT_REACH: f64 = 1e4;

/// Ways to move the free numbers, one in each column.
#[derive(Clone, Debug)]
pub(super) struct Spread {
    /// Independent moves of one standard error: times its transpose, this is the covariance.
    pub(super) determined: Array2<f64>,
    /// Moves that cost nothing.
    pub(super) flat: Array2<f64>,
    pub(super) is_saddle: bool,
}

impl Spread {
    pub(super) fn new(
        size: usize,
        [determined, flat]: [Vec<Array1<f64>>; 2],
        is_saddle: bool,
    ) -> Self {
        let columns = |moves: Vec<Array1<f64>>| {
            Array2::from_shape_fn((size, moves.len()), |(row, column)| moves[column][row])
        };
        Self { determined: columns(determined), flat: columns(flat), is_saddle }
    }

    /// From exact information, by elimination with the largest pivot first. A number that could
    /// cross its `widths` for a fall of `negligible` is flat. A weak direction is determined if
    /// the scores see it, or if `is_quadratic` along a move of one standard error.
    pub(super) fn of_information(
        Information { observed, score_products, score_variance, .. }: &Information,
        (widths, negligible): (&[f64], f64),
        is_quadratic: impl Fn(&ArrayRef1<f64>) -> bool,
    ) -> Result<Self> {
        if !observed.iter().chain(score_variance.iter().flatten()).all(|entry| entry.is_finite()) {
            return Err(Error::unavailable("inference", "the information matrix is not finite"));
        }
        let size = observed.nrows();
        let own = |index: usize| observed[[index, index]].abs();
        let is_seen =
            |index| own(index).is_normal() && own(index) > negligible / widths[index].powi(2);
        let scales =
            Array1::from_shape_fn(size, |i| if is_seen(i) { own(i).sqrt().recip() } else { 0.0 });
        let scaled = observed * &scales * scales.view().insert_axis(Axis(1));
        // Under the columns that are done, a row holds its direction; elsewhere, what curvature is
        // left.
        let mut rows: Vec<Vec<f64>> = scaled.rows().into_iter().map(|row| row.to_vec()).collect();
        let (mut left, mut is_done) = ((0..size).collect::<Vec<_>>(), vec![false; size]);
        let (mut determined, mut flat, mut is_saddle) = (Vec::new(), Vec::new(), false);
        while let Some(&pivot) = left.iter().max_by(|&&a, &&b| rows[a][a].total_cmp(&rows[b][b])) {
            left.retain(|&index| index != pivot);
            let row = std::mem::take(&mut rows[pivot]);
            let mut direction =
                Array1::from_shape_fn(size, |i| if is_done[i] { row[i] } else { 0.0 });
            direction[pivot] = 1.0;
            let (curvature, square) = (row[pivot], direction.dot(&direction));
            direction *= &scales;
            let is_in_scores = |products: &Array2<f64>| {
                direction.dot(&products.dot(&direction))
                    > (RIDGE_IN_SCORES * square).max(0.01 * curvature)
            };
            let one_error = &direction / curvature.sqrt();
            if curvature > RIDGE * square
                || curvature > 1e-14 * square
                    && (score_products.as_ref().is_some_and(is_in_scores)
                        || is_quadratic(&one_error))
            {
                dispatch!(Level::new(), _simd => for &other in &left {
                    let factor = -rows[other][pivot] / curvature;
                    add_scaled(&mut rows[other], factor, &row);
                    rows[other][pivot] = factor;
                });
                is_done[pivot] = true;
                determined.push(one_error);
                continue;
            }
            let is_coupled = |&other: &usize| row[other].abs() > 1e3 * RIDGE * square;
            is_saddle |= curvature < -RIDGE * square || left.iter().any(is_coupled);
            if !is_seen(pivot) {
                direction[pivot] = widths[pivot].min(1e150);
            }
            flat.push(direction * (FLAT_REACH / square.sqrt()));
        }
        let mut spread = Self::new(size, [determined, flat], is_saddle);
        if let Some(variance) = score_variance {
            spread.determined = sandwiched(&spread.determined, variance);
        }
        Ok(spread)
    }
}

/// With H⁻¹ = B B', the sandwich is B (B' V B) B', so B gains the factor of the middle.
fn sandwiched(moves: &Array2<f64>, variance: &Array2<f64>) -> Array2<f64> {
    let (middle, side) = (moves.t().dot(variance).dot(moves), moves.ncols());
    let lower = middle.indexed_iter().filter(|((row, column), _)| column <= row);
    let mut factor: Vec<f64> = lower.map(|(_, entry)| *entry).collect();
    triangle::factor(&mut factor, side);
    let entry =
        |(row, column)| if column <= row { factor[triangle::place(row, column)] } else { 0.0 };
    moves.dot(&Array2::from_shape_fn((side, side), entry))
}
