//! Sums of outer products, of which only half need computing.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, Axis, Slice};

use super::tiles::tiles;

/// Adds `left' right`, which must be symmetric, to `sums` on and above the diagonal. What it leaves
/// below the diagonal means nothing until [`mirror`] is called.
pub(super) fn add_upper(left: &Array2<f64>, right: &Array2<f64>, sums: &mut Array2<f64>) {
    const BAND: usize = 48;
    let side = sums.nrows();
    // Wider bands for a large matrix, since each one packs `right` anew.
    let width = BAND * (1 + side / 400);
    for band in tiles(0..side, width) {
        let (later, band) = (Slice::from(band.start..), Slice::from(band));
        let mut part = sums.slice_axis_mut(Axis(0), band).slice_axis_move(Axis(1), later);
        general_mat_mul(
            1.0,
            &left.slice_axis(Axis(1), band).t(),
            &right.slice_axis(Axis(1), later),
            1.0,
            &mut part,
        );
    }
}

pub(super) fn mirror(matrix: &mut Array2<f64>) {
    for row in 0..matrix.nrows() {
        (0..row).for_each(|column| matrix[[row, column]] = matrix[[column, row]]);
    }
}
