//! Uniform indices, several from each random word.
//!
//! Multiplying a word by n puts an index in the high half and leaves a word for the next index in
//! the low half. One rejection test makes the whole batch exact (Brackett-Rozinsky and Lemire,
//! "Batched ranged random integer generation").

use rand::Rng;

use crate::Generator;

/// Draws `K` indices at a time.
pub(super) struct Batches<const K: usize> {
    bound: u64,
    /// `bound` to the power `K`.
    span: u64,
}

impl<const K: usize> Batches<K> {
    #[inline(always)]
    pub(super) fn below(bound: usize) -> Self {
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

    #[inline(always)]
    pub(super) fn draw(&self, rng: &mut Generator) -> [usize; K] {
        let mut word = rng.next_u64();
        while self.rejects(word) {
            word = rng.next_u64();
        }
        let mut indices = [0; K];
        for index in &mut indices {
            let product = u128::from(word) * u128::from(self.bound);
            (*index, word) = ((product >> 64) as usize, product as u64);
        }
        indices
    }
}

/// Evaluates `$body` with `$size` the largest batch whose span stays within 2^60, so that at most
/// one word in sixteen is rejected, and that is not much longer than the sample.
macro_rules! with_batch_size {
    ($bound:expr, $size:ident => $body:expr) => {
        match $bound {
            5..=181 => {
                const $size: usize = 8;
                $body
            }
            182..=1024 => {
                const $size: usize = 6;
                $body
            }
            3..=4 | 1025..=32_768 => {
                const $size: usize = 4;
                $body
            }
            32_769..=1_048_576 => {
                const $size: usize = 3;
                $body
            }
            _ => {
                const $size: usize = 2;
                $body
            }
        }
    };
}
pub(super) use with_batch_size;

/// Calls `place` on each of `targets` with a random index below `bound`, which is 1 to 2^32 - 1.
#[inline(always)]
pub(super) fn fill<T>(
    rng: &mut Generator,
    bound: usize,
    targets: &mut [T],
    place: impl Fn(&mut T, usize),
) {
    // A local copy stays in registers.
    let mut local = rng.clone();
    with_batch_size!(bound, K => {
        let batches = Batches::<K>::below(bound);
        let (whole, rest) = targets.as_chunks_mut::<K>();
        for targets in whole {
            targets.iter_mut().zip(batches.draw(&mut local)).for_each(|(target, index)| place(target, index));
        }
        if !rest.is_empty() {
            rest.iter_mut().zip(batches.draw(&mut local)).for_each(|(target, index)| place(target, index));
        }
    });
    *rng = local;
}
