//! Eight random streams side by side in vector lanes.

use fearless_simd::{prelude::*, u64x8};

use crate::numeric::random::SCRAMBLE_ROUNDS;

/// SplitMix64's step from one word to the next.
const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// Each lane is a xoshiro256++ generator. Every instruction set gives the same words.
#[derive(Clone, Copy)]
pub(super) struct WideGenerator<S: Simd>([u64x8<S>; 4]);

impl<S: Simd> WideGenerator<S> {
    /// Fills the lanes' states in turn from one SplitMix64 sequence, which `key` begins.
    #[inline(always)]
    pub(super) fn new(simd: S, key: u64) -> Self {
        let steps = u64x8::load_array(simd, [0, 4, 8, 12, 16, 20, 24, 28]) * GOLDEN_GAMMA;
        Self::of_seeds(steps + key)
    }

    /// Each lane as `seed_from_u64` would make it.
    #[inline(always)]
    pub(super) fn of_seeds(mut seeds: u64x8<S>) -> Self {
        let mut state = [seeds; 4];
        for word in &mut state {
            seeds += GOLDEN_GAMMA;
            *word = scramble(seeds);
        }
        Self(state)
    }

    /// Each lane's next word whose product with `span` is at least `left_over`.
    #[inline(always)]
    pub(super) fn next_fair(&mut self, span: u64, left_over: u64) -> u64x8<S> {
        let mut words = self.next();
        loop {
            let is_rejected = (words * span).simd_lt(left_over);
            if is_rejected.all_false() {
                return words;
            }
            std::hint::cold_path();
            let mut moved = *self;
            words = is_rejected.select(moved.next(), words);
            for (word, moved) in self.0.iter_mut().zip(moved.0) {
                *word = is_rejected.select(moved, *word);
            }
        }
    }

    #[inline(always)]
    pub(super) fn next(&mut self) -> u64x8<S> {
        let [a, b, c, d] = self.0;
        let (c, d) = (c ^ a, d ^ b);
        self.0 = [a ^ d, b ^ c, c ^ (b << 17), rotate_left(d, 45)];
        rotate_left(a + (d ^ b), 23) + a
    }
}

#[inline(always)]
pub(super) fn scramble<S: Simd>(mut words: u64x8<S>) -> u64x8<S> {
    for (shift, factor) in SCRAMBLE_ROUNDS {
        words = (words ^ (words >> shift)) * factor;
    }
    words
}

#[inline(always)]
fn rotate_left<S: Simd>(words: u64x8<S>, bits: u32) -> u64x8<S> {
    (words << bits) | (words >> (64 - bits))
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::Generator;

    #[test]
    fn each_lane_is_the_generator_of_the_rand_crate_at_every_level() {
        let key = Generator::seed_from_u64(1).next_u64();
        for level in crate::numeric::vector::available_levels() {
            let seed = |lane: usize| key.wrapping_add(GOLDEN_GAMMA.wrapping_mul(4 * lane as u64));
            let mut lanes: [_; 8] =
                std::array::from_fn(|lane| Generator::seed_from_u64(seed(lane)));
            dispatch!(level, simd => {
                let mut wide = WideGenerator::new(simd, key);
                for _ in 0..100 {
                    assert_eq!(wide.next().to_array(), lanes.each_mut().map(Rng::next_u64));
                }
            });
        }
    }
}
