//! Distinct rows packed for the kernel.
//!
//! In every family a row's likelihood within a class is a product of category probabilities, each
//! raised to some power. A *slot* is a part of the row with a few levels, and each level brings one
//! such *term*. An item is one slot, a missing answer being a level whose power is zero. A binomial
//! count takes one slot for each binary digit. Consecutive slots form a *run*, whose levels are the
//! digits of a one-byte code.

use std::ops::Range;

/// The probability of `category`, raised to `power`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub(super) category: usize,
    pub(super) power: f64,
}

impl Term {
    pub(super) const BLANK: Self = Self { category: 0, power: 0.0 };
}

#[derive(Clone, Debug, Default)]
pub(super) struct Slots {
    pub(super) terms: Vec<Term>,
    /// The terms of each slot, one a level.
    pub(super) ranges: Vec<Range<usize>>,
}

impl Slots {
    pub(super) fn push(&mut self, terms: impl IntoIterator<Item = Term>) {
        let first = self.terms.len();
        self.terms.extend(terms);
        self.ranges.push(first..self.terms.len());
    }
}

#[derive(Debug)]
pub(super) struct Encoding {
    pub(super) slots: Slots,
    /// The slots of each run; the first is the lowest digit.
    pub(super) runs: Vec<Range<usize>>,
    pub(super) patterns: usize,
    /// The codes of all patterns for one run, then for the next.
    codes: Vec<u8>,
    /// Whether a product of terms is so long that it would usually underflow.
    pub(super) needs_logarithms: bool,
}

impl Encoding {
    /// Lays out the runs, leaving the codes zero.
    pub(super) fn new(slots: Slots, patterns: usize) -> Self {
        // A table's entry costs about as much as a row, so few rows are served best by short runs.
        let largest_table = (patterns / 6).clamp(8, 256);
        let (mut runs, mut size) = (Vec::<Range<usize>>::new(), usize::MAX);
        let mut bits = 0.0;
        for (slot, terms) in slots.ranges.iter().enumerate() {
            size = size.saturating_mul(terms.len());
            match runs.last_mut() {
                Some(run) if size <= largest_table => run.end += 1,
                _ => {
                    runs.push(slot..slot + 1);
                    size = terms.len();
                }
            }
            bits += (terms.len() as f64).log2();
        }
        let needs_logarithms = bits > 400.0 || slots.terms.iter().any(|term| term.power > 1.0);
        Self { codes: vec![0; runs.len() * patterns], slots, runs, patterns, needs_logarithms }
    }

    /// Packs the levels that `unpack` writes for each pattern. Any level past a slot's last
    /// stands for its last, which is where a missing answer goes.
    pub(super) fn pack(&mut self, unpack: impl Fn(usize, &mut [u8])) {
        let mut levels = vec![0; self.slots.ranges.len()];
        let last_levels: Vec<u8> =
            self.slots.ranges.iter().map(|terms| (terms.len() - 1) as u8).collect();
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
    pub(super) fn is_bytewise(&self) -> bool {
        self.slots.ranges.iter().all(|terms| terms.len() == 2)
            && self.runs.iter().enumerate().all(|(index, run)| run.start == 8 * index)
            && self.runs.len() == self.slots.ranges.len().div_ceil(8)
    }

    pub(super) fn set_codes(&mut self, pattern: usize, codes: &[u8]) {
        for (run, &code) in codes.iter().enumerate() {
            self.codes[run * self.patterns + pattern] = code;
        }
    }

    #[inline]
    pub(super) fn codes(&self, run: usize, patterns: Range<usize>) -> &[u8] {
        &self.codes[run * self.patterns..][patterns]
    }

    /// Tells `visit` each slot and its level.
    #[inline]
    pub(super) fn decode(&self, pattern: usize, mut visit: impl FnMut(usize, usize)) {
        for (index, run) in self.runs.iter().enumerate() {
            let mut code = u16::from(self.codes[index * self.patterns + pattern]);
            for slot in run.clone() {
                let radix = self.slots.ranges[slot].len() as u16;
                let (rest, level) =
                    if radix == 2 { (code / 2, code % 2) } else { (code / radix, code % radix) };
                visit(slot, level.into());
                code = rest;
            }
        }
    }

    /// How often the pattern shows each category.
    pub(super) fn tally(&self, pattern: usize, tallies: &mut [f64]) {
        tallies.fill(0.0);
        self.decode(pattern, |slot, level| {
            let term = self.slots.terms[self.slots.ranges[slot].start + level];
            tallies[term.category] += term.power;
        });
    }

    /// The patterns that answer nothing.
    pub(super) fn blank_patterns(&self) -> Vec<usize> {
        let blank_code = |run: &Range<usize>| {
            self.slots.ranges[run.clone()].iter().try_rfold(0, |code, terms| {
                let level =
                    self.slots.terms[terms.clone()].iter().position(|term| term.power == 0.0)?;
                Some(code * terms.len() + level)
            })
        };
        let Some(blank) = self.runs.iter().map(blank_code).collect::<Option<Vec<_>>>() else {
            return Vec::new();
        };
        let is_blank = |&pattern: &usize| {
            let codes = self.codes[pattern..].iter().step_by(self.patterns);
            codes.zip(&blank).all(|(&code, &blank)| usize::from(code) == blank)
        };
        (0..self.patterns).filter(is_blank).collect()
    }
}
