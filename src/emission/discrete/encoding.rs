//! Distinct rows packed for the kernel.
//!
//! Each item is a *slot* with a level for each category, and one more if it is ever missing.
//! Consecutive slots form a *run*, whose levels are the digits of a one-byte code.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use ndarray::Array2;

use super::answers::Answers;
use crate::data::distinct::Distinct;

#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub(crate) categories: Range<usize>,
    pub(crate) levels: usize,
}

impl Slot {
    pub(crate) fn may_be_missing(&self) -> bool {
        self.levels > self.categories.len()
    }
}

#[derive(Debug)]
pub(crate) struct Encoding {
    pub(crate) slots: Vec<Slot>,
    /// The slots of each run; the first is the lowest digit.
    pub(crate) runs: Vec<Range<usize>>,
    pub(crate) patterns: usize,
    /// The codes of all patterns for one run, then for the next.
    codes: Vec<u8>,
    /// Whether a product of terms is so long that it would usually underflow.
    pub(crate) needs_logarithms: bool,
}

impl Encoding {
    /// As [`merging`](Self::merging), given the categories of each item.
    pub(crate) fn of_items(items: &[Range<usize>], answers: &Answers) -> (Self, Vec<u32>) {
        let slot = |(categories, is_incomplete): (&Range<usize>, bool)| Slot {
            categories: categories.clone(),
            levels: categories.len() + usize::from(is_incomplete),
        };
        let slots = items.iter().zip(answers.incomplete_items(items.len())).map(slot);
        Self::merging(slots.collect(), answers)
    }

    /// Merges equal rows. Also returns the pattern of each.
    pub(crate) fn merging(slots: Vec<Slot>, answers: &Answers) -> (Self, Vec<u32>) {
        let Distinct { examples, of_row } = answers.group_equal_rows();
        let mut encoding = Self::new(slots, examples.len());
        if answers.in_bits && encoding.is_bytewise() {
            for (pattern, &row) in examples.iter().enumerate() {
                encoding.set_codes(pattern, answers.row(row as usize).0);
            }
        } else {
            encoding.pack(|pattern, levels| answers.unpack(examples[pattern] as usize, levels));
        }
        (encoding, of_row)
    }

    /// Lays out the runs, leaving the codes zero.
    fn new(slots: Vec<Slot>, patterns: usize) -> Self {
        // A table's entry costs about as much as a row, so few rows are served best by short runs.
        let largest_table = (patterns / 6).clamp(8, 256);
        let (mut runs, mut size) = (Vec::<Range<usize>>::new(), usize::MAX);
        let mut bits = 0.0;
        for (slot, &Slot { levels, .. }) in slots.iter().enumerate() {
            size = size.saturating_mul(levels);
            match runs.last_mut() {
                Some(run) if size <= largest_table => run.end += 1,
                _ => {
                    runs.push(slot..slot + 1);
                    size = levels;
                }
            }
            bits += (levels as f64).log2();
        }
        let needs_logarithms = bits > 400.0;
        Self { codes: vec![0; runs.len() * patterns], slots, runs, patterns, needs_logarithms }
    }

    /// Packs the levels that `unpack` writes for each pattern. Any level past a slot's last
    /// stands for its last, which is where a missing answer goes.
    fn pack(&mut self, unpack: impl Fn(usize, &mut [u8])) {
        let mut levels = vec![0; self.slots.len()];
        let last_levels: Vec<u8> = self.slots.iter().map(|slot| (slot.levels - 1) as u8).collect();
        let mut place_values = vec![1u8; levels.len()];
        for slot in self.runs.iter().flat_map(|run| run.start + 1..run.end) {
            place_values[slot] =
                place_values[slot - 1].wrapping_mul(last_levels[slot - 1].wrapping_add(1));
        }
        for pattern in 0..self.patterns {
            unpack(pattern, &mut levels);
            for ((level, last), place_value) in
                levels.iter_mut().zip(&last_levels).zip(&place_values)
            {
                *level = (*level).min(*last) * place_value;
            }
            for (index, run) in self.runs.iter().enumerate() {
                self.codes[index * self.patterns + pattern] = levels[run.clone()].iter().sum();
            }
        }
    }

    /// Whether the runs are the bytes of a row of bits, so that no packing is needed.
    fn is_bytewise(&self) -> bool {
        self.slots.iter().all(|slot| slot.levels == 2)
            && self.runs.iter().enumerate().all(|(index, run)| run.start == 8 * index)
            && self.runs.len() == self.slots.len().div_ceil(8)
    }

    fn set_codes(&mut self, pattern: usize, codes: &[u8]) {
        for (run, &code) in codes.iter().enumerate() {
            self.codes[run * self.patterns + pattern] = code;
        }
    }

    #[inline]
    pub(crate) fn codes(&self, run: usize, patterns: Range<usize>) -> &[u8] {
        &self.codes[run * self.patterns..][patterns]
    }

    pub(crate) fn select(&self, patterns: &[usize]) -> Self {
        let mut selected = Self::new(self.slots.clone(), patterns.len());
        if selected.runs == self.runs {
            let runs = self.codes.chunks_exact(self.patterns);
            selected.codes = runs.flat_map(|codes| patterns.iter().map(|&at| codes[at])).collect();
        } else {
            selected.pack(|at, levels| {
                self.decode(patterns[at]..patterns[at] + 1, |slot, codes, digit| {
                    levels[slot] = digit.of(codes[0]) as u8
                })
            });
        }
        selected
    }

    /// Tells `visit` each slot, the codes of its run in `patterns`, and its digit in them.
    #[inline(always)]
    fn decode(&self, patterns: Range<usize>, mut visit: impl FnMut(usize, &[u8], Digit)) {
        for (index, run) in self.runs.iter().enumerate() {
            let mut place_value = 1;
            for slot in run.clone() {
                let radix = self.slots[slot].levels as u32;
                let reciprocals = [1, radix].map(|by| (1u32 << 16).div_ceil(place_value * by));
                visit(slot, self.codes(index, patterns.clone()), Digit { reciprocals, radix });
                place_value *= radix;
            }
        }
    }

    /// The level of each item in each pattern, a line an item, with NaN for a missing answer.
    pub(crate) fn cells(&self, patterns: Range<usize>) -> Array2<f64> {
        let (mut cells, rows) = (Array2::zeros((self.slots.len(), patterns.len())), patterns.len());
        let flat = cells.as_slice_mut().unwrap_or_default();
        dispatch!(Level::new(), _simd => self.decode(patterns, |slot, codes, digit| {
            let known = self.slots[slot].categories.len() as u32;
            for (cell, &code) in flat[slot * rows..].iter_mut().zip(codes) {
                let level = digit.of(code);
                *cell = if level < known { f64::from(level as i32) } else { f64::NAN };
            }
        }));
        cells
    }

    /// How many codes a run has.
    #[inline]
    pub(crate) fn size(&self, run: &Range<usize>) -> usize {
        self.slots[run.clone()].iter().map(|slot| slot.levels).product()
    }

    /// Whether every slot is at its last level.
    pub(crate) fn is_blank(&self, pattern: usize) -> bool {
        let codes = self.codes[pattern..].iter().step_by(self.patterns);
        self.runs.iter().zip(codes).all(|(run, &code)| usize::from(code) == self.size(run) - 1)
    }
}

/// One slot's part of a code. Multiplying by a reciprocal and shifting divides any byte exactly.
#[derive(Clone, Copy)]
struct Digit {
    /// Of its own place value, and of the next slot's.
    reciprocals: [u32; 2],
    radix: u32,
}

impl Digit {
    #[inline(always)]
    fn of(self, code: u8) -> u32 {
        let [own, next] = self.reciprocals;
        ((u32::from(code) * own) >> 16) - ((u32::from(code) * next) >> 16) * self.radix
    }
}
