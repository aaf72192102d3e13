//! The inner loops: from codes to scores through tables, and back through histograms.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::encoding::{Encoding, Slot};
use crate::numeric::vector::Lanes;

/// Runs handled in one sweep over a tile's scores. Their tables just fit the fastest cache.
pub(super) const GROUP: usize = 3;

pub(super) type Tables<const W: usize> = [[[f64; W]; 256]; GROUP];

#[inline(always)]
fn join<S: Simd, V: Lanes<S, W>, const W: usize, const LOG: bool>(left: V, right: V) -> V {
    if LOG { left + right } else { left * right }
}

/// The codes of a group of runs. Places past the last run repeat it, and go unread.
#[inline(always)]
fn group_codes(encoding: &Encoding, first_run: usize, tile: Range<usize>) -> [&[u8]; GROUP] {
    let mut codes = [&[][..]; GROUP];
    for (run, codes) in (first_run..).zip(&mut codes) {
        *codes = &encoding.codes(run.min(encoding.runs.len() - 1), tile.clone())[..tile.len()];
    }
    codes
}

/// Expands `$body` once for each size of group, so that its loop over `$size` runs is unrolled.
macro_rules! for_group_size {
    ($runs:expr, $size:ident => $body:block) => {
        for_group_size!($runs, $size => $body, 1 2 3)
    };
    ($runs:expr, $size:ident => $body:block, $($each:literal)+) => {
        $(if $runs == $each {
            const $size: usize = $each;
            $body
        })+
    };
}

/// Joins every run's term into the scores of one block of classes, given the `values` of each
/// category.
#[inline(always)]
pub(super) fn score<S: Simd, V: Lanes<S, W>, const W: usize, const LOG: bool>(
    simd: S,
    encoding: &Encoding,
    tile: Range<usize>,
    values: &[[f64; W]],
    tables: &mut Tables<W>,
    scores: &mut [[f64; W]],
) {
    let (load, scores) = (V::load_array_ref, &mut scores[..tile.len()]);
    for (index, runs) in encoding.runs.chunks(GROUP).enumerate() {
        for (table, run) in tables.iter_mut().zip(runs) {
            tabulate::<S, V, W, LOG>(simd, &encoding.slots[run.clone()], values, table);
        }
        let codes = group_codes(encoding, index * GROUP, tile.clone());
        for_group_size!(runs.len(), SIZE => {
            for row in 0..tile.len() {
                let mut joint = load(simd, &scores[row]);
                for run in 0..SIZE {
                    let term = load(simd, &tables[run][usize::from(codes[run][row])]);
                    joint = join::<S, V, W, LOG>(joint, term);
                }
                scores[row] = joint.to_array();
            }
        });
    }
}

/// Each slot is one more digit: a copy of the table so far for each of its levels.
#[inline(always)]
fn tabulate<S: Simd, V: Lanes<S, W>, const W: usize, const LOG: bool>(
    simd: S,
    slots: &[Slot],
    values: &[[f64; W]],
    table: &mut [[f64; W]; 256],
) {
    let (load, neutral, mut size) = (V::load_array_ref, [if LOG { 0.0 } else { 1.0 }; W], 1);
    table[0] = neutral;
    for Slot { categories, levels } in slots {
        if let ([no, yes], 2) = (&values[categories.clone()], levels) {
            let (no, yes, (low, high)) =
                (load(simd, no), load(simd, yes), table.split_at_mut(size));
            for (low, high) in low.iter_mut().zip(high) {
                let entry = load(simd, low);
                *high = join::<S, V, W, LOG>(entry, yes).to_array();
                *low = join::<S, V, W, LOG>(entry, no).to_array();
            }
        } else {
            for level in (0..*levels).rev() {
                let value = load(simd, values[categories.clone()].get(level).unwrap_or(&neutral));
                for code in 0..size {
                    let entry = join::<S, V, W, LOG>(load(simd, &table[code % 256]), value);
                    table[(level * size + code) % 256] = entry.to_array();
                }
            }
        }
        size *= levels;
    }
}

/// Writes one block's expected count of each category to `sums`, and returns its classes' sizes.
#[inline(always)]
pub(super) fn tally<S: Simd, V: Lanes<S, W>, const W: usize>(
    simd: S,
    encoding: &Encoding,
    tile: Range<usize>,
    (scores, factors): (&[[f64; W]], &[f64]),
    histograms: &mut Tables<W>,
    sums: &mut [[f64; W]],
) -> [f64; W] {
    let (load, scores, factors) =
        (V::load_array_ref, &scores[..tile.len()], &factors[..tile.len()]);
    for (index, runs) in encoding.runs.chunks(GROUP).enumerate() {
        for (histogram, run) in histograms.iter_mut().zip(runs) {
            histogram[..encoding.size(run)].fill([0.0; W]);
        }
        let codes = group_codes(encoding, index * GROUP, tile.clone());
        for_group_size!(runs.len(), SIZE => {
            for row in 0..tile.len() {
                let share = load(simd, &scores[row]) * factors[row];
                for run in 0..SIZE {
                    let bin = &mut histograms[run][usize::from(codes[run][row])];
                    *bin = (load(simd, bin) + share).to_array();
                }
            }
        });
        for (histogram, run) in histograms.iter_mut().zip(runs) {
            let bins = &mut histogram[..encoding.size(run)];
            fold::<S, V, W>(simd, &encoding.slots[run.clone()], bins, sums);
        }
    }
    histograms[0][0]
}

/// The highest digit splits a histogram into one stretch a level. Summing the stretches into the
/// first removes that digit.
#[inline(always)]
fn fold<S: Simd, V: Lanes<S, W>, const W: usize>(
    simd: S,
    slots: &[Slot],
    mut bins: &mut [[f64; W]],
    sums: &mut [[f64; W]],
) {
    let (load, zero) = (V::load_array_ref, V::splat(simd, 0.0));
    for Slot { categories, levels } in slots.iter().rev() {
        // Dividing takes as long as folding a short stretch.
        let size = if *levels == 2 { bins.len() / 2 } else { bins.len() / levels };
        let (sums, (lowest, higher)) = (&mut sums[categories.clone()], bins.split_at_mut(size));
        let mut first = zero;
        for level in 1..*levels {
            let (mut before, mut own) = (zero, zero);
            for (bin, high) in lowest.iter_mut().zip(&higher[(level - 1) * size..]) {
                let (low, high) = (load(simd, bin), load(simd, high));
                (before, own, *bin) = (before + low, own + high, (low + high).to_array());
            }
            first = if level == 1 { before } else { first };
            if let Some(sum) = sums.get_mut(level) {
                *sum = own.to_array();
            }
        }
        if *levels == 1 {
            for bin in &*lowest {
                first += load(simd, bin);
            }
        }
        sums[0] = first.to_array();
        bins = lowest;
    }
}
