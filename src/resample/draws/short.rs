//! The indices of a short sample, drawn for many replicates at once with one in each vector lane.
//!
//! Seeding a generator would otherwise cost more than all of its draws. Each word gives eight
//! indices, as [`Batches`](super::indices::Batches) would take them.

use fearless_simd::{Level, dispatch, prelude::*, u8x64, u64x8};

use super::sums::{Pair, add, total_of_lanes};
use super::wide_generator::{WideGenerator, scramble};
use crate::numeric::random::Streams;

/// The largest bound whose eighth power is within 2^60.
pub(crate) const MOST_SHORT: usize = 181;
/// Replicates that are drawn together.
pub(crate) const GROUP: usize = 32;

/// Eight indices for each replicate of a group.
pub(crate) type Batch = [[u8; 8]; GROUP];

/// The indices of one group of replicates. It serves one sample and one set of streams.
#[derive(Default)]
pub(crate) struct ShortDraws {
    group: Option<usize>,
    batches: Vec<Batch>,
}

impl ShortDraws {
    /// At least `bound` indices below `bound` for each replicate in the group of this one, unless
    /// that group was the last to be given.
    #[inline(always)]
    pub(crate) fn if_new(
        &mut self,
        (streams, replicate): (Streams, usize),
        bound: usize,
    ) -> Option<&[Batch]> {
        (self.group != Some(replicate / GROUP))
            .then(|| self.draw(streams, replicate / GROUP, bound))
    }

    #[cold]
    #[inline(never)]
    fn draw(&mut self, streams: Streams, group: usize, bound: usize) -> &[Batch] {
        let (base, span) = (bound as u16, (bound as u64).pow(8));
        let left_over = span.wrapping_neg() % span;
        self.group = Some(group);
        self.batches.resize(bound.div_ceil(8), [[0; 8]; GROUP]);
        dispatch!(Level::new(), simd => {
            let lanes = u64x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
            for vector in 0..GROUP / 8 {
                let keys = lanes + streams.key(group * GROUP + 8 * vector);
                let mut generators = WideGenerator::of_seeds(scramble(keys));
                for batch in &mut self.batches {
                    let words: u8x64<_> = generators.next_fair(span, left_over).bitcast();
                    batch.as_flattened_mut().as_chunks_mut().0[vector] = words.to_array();
                }
            }
            let vectors = self.batches.as_flattened_mut().as_flattened_mut().as_chunks_mut().0;
            // Each digit waits for the one before, so two vectors take turns.
            for [first, second] in vectors.as_chunks_mut().0 {
                let (mut a, mut b) = (Digits::of(simd, first), Digits::of(simd, second));
                for _ in 0..4 {
                    (a, b) = (a.and_next(base * base), b.and_next(base * base));
                }
                (*first, *second) = (a.bytes(), b.bytes());
            }
            // Those digits are two indices each. Multiplying by a reciprocal parts them exactly.
            let shift = (base - 1).max(1).ilog2();
            let reciprocal = u32::from((1u32 << (16 + shift)).div_ceil(base.into()) as u16);
            for pair in vectors.as_flattened_mut().as_chunks_mut().0 {
                let digit = u16::from_le_bytes(*pair);
                let first = ((u32::from(digit) * reciprocal) >> 16) as u16 >> shift;
                *pair = (first | (digit - first * base) << 8).to_le_bytes();
            }
        });
        &self.batches
    }
}

/// The sum of each replicate's draws from `pairs`.
pub(crate) fn sum_each(batches: &[Batch], pairs: &[Pair], sums: &mut [Pair; GROUP]) {
    let (whole, rest) = batches.split_at(pairs.len() / 8);
    dispatch!(Level::new(), _simd => {
        // A byte cannot index past this, which spares the checks.
        let mut table = [[0.0; 2]; 256];
        table[..pairs.len()].copy_from_slice(pairs);
        for (replicate, sum) in sums.iter_mut().enumerate() {
            let mut lanes = [[0.0; 2]; 4];
            for batch in whole {
                for (place, &index) in batch[replicate].iter().enumerate() {
                    add(&mut lanes[place % 4], &table[usize::from(index)]);
                }
            }
            if let Some(batch) = rest.first() {
                for &index in &batch[replicate][..pairs.len() % 8] {
                    add(&mut lanes[0], &table[usize::from(index)]);
                }
            }
            *sum = total_of_lanes(lanes);
        }
    });
}

/// Eight words read as fractions in some base.
#[derive(Clone, Copy)]
struct Digits<S: Simd> {
    /// The low 32 bits of these two are what remains of the fraction.
    high: u64x8<S>,
    low: u64x8<S>,
    /// The digits so far, 16 bits each from the top down.
    taken: u64x8<S>,
}

impl<S: Simd> Digits<S> {
    #[inline(always)]
    fn of(simd: S, bytes: &[u8; 64]) -> Self {
        let words: u64x8<S> = u8x64::load_array_ref(simd, bytes).bitcast();
        Self { high: words >> 32, low: words, taken: words }
    }

    #[inline(always)]
    fn and_next(self, base: u16) -> Self {
        const LOW: u64 = u32::MAX as u64;
        let low = (self.low & LOW) * u64::from(base);
        let high = (self.high & LOW) * u64::from(base) + (low >> 32);
        Self { high, low, taken: (self.taken >> 16) | ((high >> 32) << 48) }
    }

    #[inline(always)]
    fn bytes(self) -> [u8; 64] {
        self.taken.bitcast::<u8x64<S>>().to_array()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::random::Purpose;
    use crate::resample::draws::indices::Batches;

    #[test]
    fn each_lane_draws_what_its_own_generator_would() {
        let streams = Streams::new(1, Purpose::FirstSample);
        for bound in 1..=MOST_SHORT {
            let (mut draws, batches) = (ShortDraws::default(), Batches::<8>::below(bound));
            let group = draws.if_new((streams, 2 * GROUP + 5), bound).unwrap();
            for replicate in 0..GROUP {
                let mut rng = streams.get(2 * GROUP + replicate);
                for batch in group {
                    assert!(
                        batches.draw(&mut rng).eq(batch[replicate].map(usize::from)),
                        "{bound}"
                    );
                }
            }
        }
    }
}
