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
    /// 2^64 modulo `span`: the words left over once every batch has an equal share.
    surplus: u64,
}

impl<const K: usize> Batches<K> {
    #[inline(always)]
    pub(super) fn below(bound: usize) -> Self {
        let span = (bound as u64).pow(K as u32);
        Self { bound: bound as u64, span, surplus: span.wrapping_neg() % span }
    }

    #[inline(always)]
    pub(super) fn draw(&self, rng: &mut Generator) -> [usize; K] {
        let mut word = rng.next_u64();
        while word.wrapping_mul(self.span) < self.surplus {
            word = rng.next_u64();
        }
        std::array::from_fn(|_| {
            let product = u128::from(word) * u128::from(self.bound);
            word = product as u64;
            (product >> 64) as usize
        })
    }
}

/// Evaluates `$body` with `$size` the largest batch whose span stays within 2^60, so that at most
/// one word in sixteen is rejected.
macro_rules! with_batch_size {
    ($bound:expr, $size:ident => $body:expr) => {
        match $bound {
            ..=181 => {
                const $size: usize = 8;
                $body
            }
            ..=1024 => {
                const $size: usize = 6;
                $body
            }
            ..=32_768 => {
                const $size: usize = 4;
                $body
            }
            ..=1_048_576 => {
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
        rest.iter_mut().zip(batches.draw(&mut local)).for_each(|(target, index)| place(target, index));
    });
    *rng = local;
}
