//! Cutting a range into tiles that fit in cache.

use std::hint::black_box;
use std::ops::Range;

/// Consecutive stretches of `range`, of which only the last is shorter than `length`.
#[inline(always)]
pub(crate) fn tiles(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    // Keep the bounds opaque. When the loop vectoriser of LLVM 22.1 (Rust 1.95) can express inner
    // loops' lengths by this loop's counter, it may build one from a value that it has deleted,
    // and the kernel then runs off the end of its buffer. To try a newer compiler, remove
    // `black_box` here and at commit 9e4e4df, where 300 rows of 900 items with two classes and a
    // covariate crash without it, and run that case (it is a test) in dev and release builds.
    let tile = move |first: usize| black_box(first..range.end.min(first + length));
    (range.start..range.end).step_by(length).map(tile)
}

/// `len` numbers of `memory`, from the start of a cache line. They hold whatever was there.
#[inline]
pub(crate) fn aligned(memory: &mut Vec<f64>, len: usize) -> &mut [f64] {
    if memory.len() < len + 7 {
        memory.resize(len + 7, 0.0);
    }
    let misalignment = memory.as_ptr().addr().wrapping_neg() % 64 / size_of::<f64>();
    &mut memory[misalignment..][..len]
}
