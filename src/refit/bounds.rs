//! Which numbers of a refit have reached a bound.
//!
//! Asking the likelihood would cost a good part of each refit. The estimate gives a scale instead.

use crate::Space;
use crate::numeric::triangle::{factor, place};

/// How far each number is from its two bounds. In a covariance matrix, a variance is bounded by the
/// part of it that the earlier variables explain.
pub(super) fn room(space: &Space, numbers: &[f64]) -> Vec<[f64; 2]> {
    let both = |(at, (lower, upper)): (&f64, (f64, f64))| [at - lower, upper - at];
    let mut room: Vec<_> = numbers.iter().zip(space.ends()).map(both).collect();
    for (side, range) in space.covariances() {
        let mut root = numbers[range.clone()].to_vec();
        factor(&mut root, side);
        for diagonal in (0..side).map(|row| place(row, row)) {
            room[range.start + diagonal][0] = root[diagonal].powi(2);
        }
    }
    room
}

/// The numbers that `now` have less than a thousandth of the room that they had `before`.
pub(super) fn reached(before: &[[f64; 2]], now: &[[f64; 2]]) -> Vec<usize> {
    let is_gone = |at: usize, side: usize| {
        before[at][side].is_finite() && now[at][side] < 1e-3 * before[at][side]
    };
    (0..now.len()).filter(|&at| is_gone(at, 0) || is_gone(at, 1)).collect()
}
