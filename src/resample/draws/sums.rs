//! Sums of a list, a stretch or chosen rows.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u32x16};

use crate::numeric::sum::Sum;

/// Two columns side by side, which one vector instruction adds.
pub(crate) type Pair = [f64; 2];

#[inline(always)]
pub(crate) fn add(sum: &mut Pair, pair: &Pair) {
    *sum = [sum[0] + pair[0], sum[1] + pair[1]];
}

#[inline]
pub(crate) fn total(pairs: &[Pair]) -> Pair {
    let mut lanes = [[0.0; 2]; 4];
    let (whole, rest) = pairs.as_chunks::<4>();
    for four in whole {
        lanes.iter_mut().zip(four).for_each(|(lane, pair)| add(lane, pair));
    }
    let mut sum = [0.0; 2];
    lanes.iter().chain(rest).for_each(|pair| add(&mut sum, pair));
    sum
}

/// The sum of a series up to each row, and what rounding took from it. With that, a block's sum
/// keeps its digits however large the rows before it are.
pub(crate) struct RunningSums(Vec<[Pair; 2]>);

impl RunningSums {
    pub(crate) fn new(pairs: &[Pair]) -> Self {
        let mut sums = [Sum::default(); 2];
        let next = |pair: &Pair| {
            sums.iter_mut().zip(pair).for_each(|(sum, &value)| sum.add(value));
            [sums.map(|sum| sum.0), sums.map(|sum| sum.1)]
        };
        Self([[[0.0; 2]; 2]].into_iter().chain(pairs.iter().map(next)).collect())
    }

    #[inline(always)]
    pub(crate) fn over(&self, rows: Range<usize>) -> Pair {
        let ([before, lost_before], [after, lost_after]) = (self.0[rows.start], self.0[rows.end]);
        [0, 1].map(|side| (after[side] - before[side]) + (lost_after[side] - lost_before[side]))
    }
}

/// The sum of the `pairs` at `indices`.
#[inline(always)]
pub(crate) fn total_at(pairs: &[Pair], indices: &[u32]) -> Pair {
    let (mut lanes, at) = ([[0.0; 2]; 4], |index: u32| &pairs[index as usize]);
    let (whole, rest) = indices.as_chunks::<4>();
    for four in whole {
        lanes.iter_mut().zip(four).for_each(|(lane, &index)| add(lane, at(index)));
    }
    rest.iter().for_each(|&index| add(&mut lanes[0], at(index)));
    total_of_lanes(lanes)
}

/// Two by two, so that the additions need not wait for each other.
#[inline(always)]
pub(super) fn total_of_lanes(lanes: [Pair; 4]) -> Pair {
    [0, 1].map(|side| (lanes[0][side] + lanes[1][side]) + (lanes[2][side] + lanes[3][side]))
}

/// Turns steps into the levels that they reach. A step down has wrapped around.
pub(crate) fn accumulate(steps: &mut [u32]) {
    let ((whole, rest), mut level) = (steps.as_chunks_mut::<16>(), 0u32);
    dispatch!(Level::new(), simd => for steps in whole {
        let (mut sums, zeros) = (u32x16::load_array_ref(simd, steps), u32x16::splat(simd, 0));
        sums += zeros.slide::<15>(sums);
        sums += zeros.slide::<14>(sums);
        sums += zeros.slide::<12>(sums);
        sums += zeros.slide::<8>(sums);
        *steps = (sums + level).to_array();
        level = level.wrapping_add(sums[15]);
    });
    for step in rest {
        level = level.wrapping_add(*step);
        *step = level;
    }
}
