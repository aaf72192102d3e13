//! Cutting a range into tiles that fit in cache.

use std::hint::black_box;
use std::ops::Range;

/// Consecutive stretches of `patterns`, of which only the last is shorter than `length`.
#[inline(always)]
pub(super) fn tiles(patterns: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    // Keep the bounds opaque. When the loop vectoriser of LLVM 22.1 (Rust 1.95) can express inner
    // loops' lengths by this loop's counter, it may build one from a value that it has deleted,
    // and the kernel then runs off the end of its buffer.
    let tile = move |first: usize| black_box(first..patterns.end.min(first + length));
    (patterns.start..patterns.end).step_by(length).map(tile)
}
