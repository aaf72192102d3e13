//! Uniform indices, several from each random word.
//!
//! Multiplying a word by n puts an index in the high half and leaves a word for the next index in
//! the low half. One rejection test makes the whole batch exact (Brackett-Rozinsky and Lemire,
//! "Batched ranged random integer generation"). Long samples, and those in strata, take sixteen
//! indices from each vector of words instead.

use std::array::from_fn;
use std::iter::repeat_n;
use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u32x16, u64x8};
use rand::Rng;

use super::short::{Batch, GROUP, MOST_SHORT, ShortDraws};
use super::wide_generator::WideGenerator;
use crate::Generator;
use crate::numeric::random::Streams;

/// Draws `K` indices at a time.
pub(crate) struct Batches<const K: usize> {
    bound: u64,
    /// `bound` to the power `K`.
    span: u64,
}

impl<const K: usize> Batches<K> {
    /// While `span` is within 2^60, at most one word in sixteen is rejected.
    #[inline(always)]
    pub(crate) fn below(bound: usize) -> Self {
        Self { bound: bound as u64, span: (bound as u64).pow(K as u32) }
    }

    /// 2^64 modulo `span` words are left over once every batch has an equal share. The first test
    /// nearly always spares the division.
    #[inline(always)]
    fn rejects(&self, word: u64) -> bool {
        let remainder = word.wrapping_mul(self.span);
        remainder < self.span && {
            std::hint::cold_path();
            remainder < self.span.wrapping_neg() % self.span
        }
    }

    /// Each index is worked out only when it is needed, so that a batch fits in registers.
    #[inline(always)]
    pub(crate) fn draw(&self, rng: &mut Generator) -> impl Iterator<Item = usize> + use<K> {
        let mut word = rng.next_u64();
        while self.rejects(word) {
            word = rng.next_u64();
        }
        let bound = u128::from(self.bound);
        (0..K).map(move |_| {
            let product = u128::from(word) * bound;
            word = product as u64;
            (product >> 64) as usize
        })
    }
}

/// Sixteen ranges to draw an index from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ranges {
    firsts: [u32; 16],
    lengths: [u32; 16],
    /// 2^32 modulo each length.
    left_over: [u32; 16],
}

impl Ranges {
    /// In groups of sixteen. None may be empty.
    pub(crate) fn of(ranges: &[Range<u32>]) -> Vec<Self> {
        let group = |ranges: &[Range<u32>]| {
            let lanes = from_fn(|lane| ranges.get(lane).unwrap_or(&ranges[0]));
            let lengths = lanes.map(|range| range.end - range.start);
            let left_over = lengths.map(|length| length.wrapping_neg() % length);
            Self { firsts: lanes.map(|range| range.start), lengths, left_over }
        };
        ranges.chunks(16).map(group).collect()
    }

    #[inline(always)]
    fn below(bound: u32) -> Self {
        Self {
            firsts: [0; 16],
            lengths: [bound; 16],
            left_over: [bound.wrapping_neg() % bound; 16],
        }
    }

    /// The high and the low halves of the products with each half of eight words.
    #[inline(always)]
    fn products<S: Simd>(&self, words: u64x8<S>) -> (u32x16<S>, u32x16<S>) {
        const LOW: u64 = u32::MAX as u64;
        let lengths: u64x8<S> = u32x16::load_array_ref(words.simd, &self.lengths).bitcast();
        let (even, odd) = ((words & LOW) * (lengths & LOW), (words >> 32) * (lengths >> 32));
        (((even >> 32) | (odd & !LOW)).bitcast(), ((even & LOW) | (odd << 32)).bitcast())
    }

    #[inline(always)]
    fn draw<S: Simd>(&self, words: &mut WideGenerator<S>) -> [u32; 16] {
        let (mut indices, mut remainders) = self.products(words.next());
        loop {
            let is_rejected = remainders.simd_lt(self.left_over);
            if is_rejected.all_false() {
                return (indices + u32x16::load_array_ref(indices.simd, &self.firsts)).to_array();
            }
            std::hint::cold_path();
            let (high, low) = self.products(words.next());
            indices = is_rejected.select(high, indices);
            remainders = is_rejected.select(low, remainders);
        }
    }
}

/// Room for what is picked by random indices, which may hold several replicates.
pub(crate) struct Picks<T> {
    pub(crate) picked: Vec<T>,
    short: ShortDraws,
}

impl<T> Default for Picks<T> {
    fn default() -> Self {
        Self { picked: Vec::new(), short: ShortDraws::default() }
    }
}

impl<T: Clone> Picks<T> {
    /// Picks `count` items of `WIDTH` values, and returns where they are. Each index is from its own
    /// range, or if there are no `ranges`, below `count`, which fits a `u32`.
    #[inline(always)]
    pub(crate) fn draw<const WIDTH: usize>(
        &mut self,
        (streams, replicate): (Streams, usize),
        (count, ranges): (usize, &[Ranges]),
        blank: &T,
        place: impl Fn(&mut [T; WIDTH], usize),
    ) -> Range<usize> {
        if !ranges.is_empty() || count > MOST_SHORT {
            self.picked.resize_with(count * WIDTH, || blank.clone());
            fill_by_vectors(
                streams.get(replicate).next_u64(),
                ranges,
                self.picked.as_chunks_mut().0,
                place,
            );
            return 0..count * WIDTH;
        }
        let stride = count.next_multiple_of(8) * WIDTH;
        if let Some(batches) = self.short.if_new((streams, replicate), count) {
            self.picked.resize_with(GROUP * stride, || blank.clone());
            fill_group(batches, self.picked.as_chunks_mut().0, place);
        }
        let first = replicate % GROUP * stride;
        first..first + count * WIDTH
    }
}

#[inline(never)]
fn fill_group<T>(batches: &[Batch], targets: &mut [T], place: impl Fn(&mut T, usize)) {
    let of_replicates = targets.as_chunks_mut::<8>().0.chunks_exact_mut(batches.len());
    for (replicate, targets) in (0..GROUP).zip(of_replicates) {
        for (targets, batch) in targets.iter_mut().zip(batches) {
            targets
                .iter_mut()
                .zip(&batch[replicate])
                .for_each(|(to, &index)| place(to, index.into()));
        }
    }
}

#[inline(never)]
fn fill_by_vectors<T>(
    key: u64,
    ranges: &[Ranges],
    targets: &mut [T],
    place: impl Fn(&mut T, usize),
) {
    dispatch!(Level::new(), simd => {
        let words = WideGenerator::new(simd, key);
        if ranges.is_empty() {
            let all = Ranges::below(targets.len() as u32);
            fill_ahead(words, repeat_n(&all, targets.len().div_ceil(16)), targets, place)
        } else {
            fill_ahead(words, ranges.iter(), targets, place)
        }
    });
}

#[inline(always)]
fn fill_ahead<'a, S: Simd, T>(
    mut words: WideGenerator<S>,
    mut ranges: impl Iterator<Item = &'a Ranges>,
    targets: &mut [T],
    place: impl Fn(&mut T, usize),
) {
    // Drawing ahead keeps the vector units busy while rows load, and passes indices through
    // memory, which is cheaper than extracting lanes.
    let mut ahead = [[0; 16]; 4];
    for (indices, ranges) in ahead.iter_mut().zip(&mut ranges) {
        *indices = ranges.draw(&mut words);
    }
    let (whole, rest) = targets.as_chunks_mut::<16>();
    for (step, targets) in whole.iter_mut().enumerate() {
        for (target, &index) in targets.iter_mut().zip(&ahead[step % 4]) {
            place(target, index as usize);
        }
        if let Some(ranges) = ranges.next() {
            ahead[step % 4] = ranges.draw(&mut words);
        }
    }
    for (target, &index) in rest.iter_mut().zip(&ahead[whole.len() % 4]) {
        place(target, index as usize);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejection_leaves_no_bias_and_every_level_agrees() {
        // Without rejection, indices of 2 modulo 3 would get two words in eight, not one in three.
        const BOUND: u32 = 3 << 29;
        let draws = |level: Level| {
            dispatch!(level, simd => {
                let (ranges, mut words) = (Ranges::below(BOUND), WideGenerator::new(simd, 1));
                (0..5_000).flat_map(|_| ranges.draw(&mut words)).collect::<Vec<u32>>()
            })
        };
        let indices = draws(Level::new());
        let share = indices.iter().filter(|&index| index % 3 == 2).count() as f64 / 80_000.0;
        assert!((share - 1.0 / 3.0).abs() < 0.006, "{share}");
        assert!(indices.iter().all(|&index| index < BOUND));
        assert!(
            crate::numeric::vector::available_levels()
                .into_iter()
                .all(|level| draws(level) == indices)
        );
    }
}
