//! Dense algebra. A matrix of many rows holds one variable to a line.

use fearless_simd::{Level, dispatch, f64x4, f64x8, prelude::*};
use ndarray::{Array2, ArrayRef2, ArrayViewMut2, Axis};

use super::tiles::aligned;
use super::triangle::place;
use super::vector::{Lanes, add_scaled, native_lanes};

const CONTIGUOUS: &str = "lines are contiguous";

/// Which entries of a product are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Entries {
    All,
    /// Those on and below the diagonal. [`mirror`] fills in the rest.
    Lower,
}

/// `sums += left right'`. The lines of all three must be contiguous.
pub(crate) fn add_products(
    left: &ArrayRef2<f64>,
    right: &ArrayRef2<f64>,
    entries: Entries,
    sums: &mut ArrayRef2<f64>,
) {
    let [mut first, mut second] = [Vec::new(), Vec::new()];
    let is_square = std::ptr::eq(left, right);
    let first = on_cache_lines(left, right.nrows(), &mut first);
    let second = on_cache_lines(right, if is_square { 0 } else { left.nrows() }, &mut second);
    let left = first.as_deref().unwrap_or(left);
    let right = second.as_deref().unwrap_or(if is_square { left } else { right });
    dispatch!(Level::new(), simd => match native_lanes(simd) {
        8 => add_products_with::<_, f64x8<_>, 8>(simd, left, right, entries, sums),
        _ => add_products_with::<_, f64x4<_>, 4>(simd, left, right, entries, sums),
    });
}

/// A matrix in `memory` whose every line begins a cache line. It holds whatever was there.
pub(crate) fn aligned_lines(
    memory: &mut Vec<f64>,
    lines: usize,
    len: usize,
) -> ArrayViewMut2<'_, f64> {
    let stride = len.next_multiple_of(8);
    let padded = ArrayViewMut2::from_shape((lines, stride), aligned(memory, lines * stride));
    padded.expect("the memory was sized to fit").slice_axis_move(Axis(1), (..len).into())
}

/// A copy of a matrix whose lines have many `uses`, if its loads would straddle cache lines. Those
/// take half as long again.
fn on_cache_lines<'a>(
    matrix: &ArrayRef2<f64>,
    uses: usize,
    memory: &'a mut Vec<f64>,
) -> Option<ArrayViewMut2<'a, f64>> {
    let is_aligned = matrix.as_ptr().addr().is_multiple_of(64) && matrix.strides()[0] % 8 == 0;
    (!is_aligned && uses >= 48 && (1..1 << 22).contains(&matrix.len())).then(|| {
        let mut copy = aligned_lines(memory, matrix.nrows(), matrix.ncols());
        copy.assign(matrix);
        copy
    })
}

#[inline(always)]
fn add_products_with<S: Simd, V: Lanes<S, W>, const W: usize>(
    simd: S,
    left: &ArrayRef2<f64>,
    right: &ArrayRef2<f64>,
    entries: Entries,
    sums: &mut ArrayRef2<f64>,
) {
    let (len, steps) = (left.ncols(), left.ncols() / W);
    let (lefts, rights) = (in_groups::<4>(left), in_groups::<3>(right));
    let end_of = |row: usize| if entries == Entries::Lower { row + 1 } else { right.nrows() };
    let lines = sums.rows_mut().into_iter().map(|line| line.into_slice().expect(CONTIGUOUS));
    let mut sums: Vec<_> = lines.enumerate().map(|(row, line)| &mut line[..end_of(row)]).collect();
    for (sums, lefts) in sums.chunks_mut(4).zip(&lefts) {
        let lefts = whole::<W, 4>(lefts, steps);
        for (group, rights) in rights[..sums[sums.len() - 1].len().div_ceil(3)].iter().enumerate() {
            let rights = whole::<W, 3>(rights, steps);
            // Twelve sums and their factors just fill sixteen registers.
            let mut block = [[V::splat(simd, 0.0); 3]; 4];
            for step in 0..steps {
                for (sums, left) in block.iter_mut().zip(lefts) {
                    let left = V::load_array_ref(simd, &left[step]);
                    for (sum, right) in sums.iter_mut().zip(rights) {
                        *sum = left.mul_add(V::load_array_ref(simd, &right[step]), *sum);
                    }
                }
            }
            for (i, block) in block.iter().enumerate() {
                for (j, lanes) in block.iter().enumerate() {
                    if let Some(sum) = sums.get_mut(i).and_then(|sums| sums.get_mut(3 * group + j))
                    {
                        *sum += lanes.reduce_sum();
                    }
                }
            }
        }
    }
    for at in steps * W..len {
        let column = right.column(at).to_vec();
        for (sums, &factor) in sums.iter_mut().zip(left.column(at)) {
            add_scaled(sums, factor, &column);
        }
    }
}

#[inline(always)]
fn whole<'a, const W: usize, const N: usize>(
    lines: &[&'a [f64]; N],
    steps: usize,
) -> [&'a [[f64; W]]; N] {
    let mut vectors = [&[][..]; N];
    for (vectors, line) in vectors.iter_mut().zip(lines) {
        *vectors = &line.as_chunks().0[..steps];
    }
    vectors
}

/// Places past the last line repeat it, and go unread.
fn in_groups<const N: usize>(matrix: &ArrayRef2<f64>) -> Vec<[&[f64]; N]> {
    let line =
        |index: usize| matrix.row(index.min(matrix.nrows() - 1)).to_slice().expect(CONTIGUOUS);
    (0..matrix.nrows()).step_by(N).map(|first| std::array::from_fn(|at| line(first + at))).collect()
}

/// Inverts a Cholesky factor that is held as a [triangle](super::triangle).
pub(crate) fn invert_factor(factor: &mut [f64], side: usize) {
    dispatch!(Level::new(), _simd => invert_factor_with(factor, side));
}

#[inline(always)]
fn invert_factor_with(factor: &mut [f64], side: usize) {
    for row in 0..side {
        let (done, rest) = factor.split_at_mut(place(row, 0));
        let scale = rest[row].recip();
        for column in 0..row {
            let multiple = -scale * std::mem::take(&mut rest[column]);
            add_scaled(rest, multiple, &done[place(column, 0)..][..=column]);
        }
        rest[row] = scale;
    }
}

/// Copies the lower triangle over the upper.
pub(crate) fn mirror(matrix: &mut Array2<f64>) {
    for row in 0..matrix.nrows() {
        (0..row).for_each(|column| matrix[[column, row]] = matrix[[row, column]]);
    }
}
