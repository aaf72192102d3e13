//! The kernel for discrete tables: it looks up instead of multiplying.
//!
//! Classes lie along vector lanes. For each run, a table maps its code to the joint term of all
//! classes, so a pattern costs one vector operation a run to score, and one more to add its
//! posterior into a histogram indexed by the same code. Histograms then fold back into categories.
//!
//! Terms are multiplied as they are, which needs no `exp` or `ln` for each class. Where that
//! underflows, the same code runs on logarithms.

use std::cell::Cell;

use fearless_simd::{Level, dispatch, f64x2, f64x4, f64x8, prelude::*};

use super::encoding::Encoding;
use super::lanes::{add_across, to_lanes, to_lines};
use super::look_up::{GROUP, score, tally};
use crate::emission::job::{Job, Output};
use crate::numeric::tiles::aligned;
use crate::numeric::vector::{Lanes, add_scaled, dot, exp_in_place, ln_in_place, native_lanes};

/// A likelihood below this may have lost classes to underflow.
const SMALLEST_PRODUCT: f64 = 1e-250;

thread_local! {
    static SCRATCH: Cell<Vec<f64>> = const { Cell::new(Vec::new()) };
}

pub(crate) struct Kernel<'a> {
    pub(crate) level: Level,
    /// Classes to a vector: 2, 4 or 8.
    pub(crate) lanes: usize,
    pub(crate) encoding: &'a Encoding,
    pub(crate) job: &'a Job<'a>,
}

/// The width of vector that covers all classes soonest, but none wider than the processor's own.
fn lanes_for(level: Level, classes: usize) -> usize {
    // A block of eight takes about 5/3 as long as one of four.
    let is_wide_faster = 5 * classes.div_ceil(8) < 3 * classes.div_ceil(4);
    match classes {
        ..=2 => 2,
        _ if is_wide_faster && dispatch!(level, simd => native_lanes(simd)) >= 8 => 8,
        _ => 4,
    }
}

impl<'a> Kernel<'a> {
    pub(crate) fn new(encoding: &'a Encoding, job: &'a Job<'a>) -> Self {
        let level = Level::new();
        Self { level, lanes: lanes_for(level, job.classes), encoding, job }
    }

    /// Fills `output` and returns the log-likelihood.
    pub(crate) fn run(&self, output: &mut Output<'_>) -> f64 {
        let mut scratch = SCRATCH.take();
        let by_products = match self.encoding.needs_logarithms {
            false => self.run_in::<false>(&mut scratch, output),
            true => None,
        };
        let total = by_products.or_else(|| self.run_in::<true>(&mut scratch, output));
        SCRATCH.set(scratch);
        total.unwrap_or(f64::NEG_INFINITY)
    }

    fn run_in<const LOG: bool>(
        &self,
        scratch: &mut Vec<f64>,
        output: &mut Output<'_>,
    ) -> Option<f64> {
        match self.lanes {
            2 => dispatch!(self.level, s => sweep::<_, f64x2<_>, 2, LOG>(s, self, scratch, output)),
            4 => dispatch!(self.level, s => sweep::<_, f64x4<_>, 4, LOG>(s, self, scratch, output)),
            _ => dispatch!(self.level, s => sweep::<_, f64x8<_>, 8, LOG>(s, self, scratch, output)),
        }
    }
}

/// Carves `vectors` vectors off the front of the scratch memory, keeping it on cache lines.
#[inline(always)]
fn carve<'a, const W: usize>(memory: &mut &'a mut [f64], vectors: usize) -> &'a mut [[f64; W]] {
    let (front, rest) = std::mem::take(memory).split_at_mut((vectors * W).next_multiple_of(8));
    *memory = rest;
    &mut front.as_chunks_mut().0[..vectors]
}

/// Classes come in blocks of `W`. Returns `None` if products underflow.
#[inline(always)]
fn sweep<S: Simd, V: Lanes<S, W>, const W: usize, const LOG: bool>(
    simd: S,
    &Kernel { encoding, job, .. }: &Kernel<'_>,
    scratch: &mut Vec<f64>,
    output: &mut Output<'_>,
) -> Option<f64> {
    let (rows, width) = (job.rows.len(), job.numbers.len() / job.classes);
    let blocks = job.classes.div_ceil(W);
    let needed = (GROUP * 256 + width + blocks * rows) * W + 3 * rows + 64;
    let mut memory = aligned(scratch, needed);
    let tables = carve::<W>(&mut memory, GROUP * 256).as_chunks_mut().0.first_chunk_mut()?;
    let of_categories = carve::<W>(&mut memory, width);
    let scores = carve::<W>(&mut memory, blocks * rows);
    let factors = carve::<1>(&mut memory, rows).as_flattened_mut();
    let densities = carve::<1>(&mut memory, rows).as_flattened_mut();
    let peaks = carve::<1>(&mut memory, rows).as_flattened_mut();

    densities.fill(0.0);
    let given = job.priors.len() / job.classes;
    let classes = job.numbers.chunks(W * width).zip(job.priors.chunks(W * given));
    for (scores, (numbers, priors)) in scores.chunks_exact_mut(rows).zip(classes) {
        // A lane past the last class has harmless terms, and no prior.
        to_lanes(simd, numbers, 1.0, of_categories);
        to_lanes(simd, priors, 0.0, &mut scores[..given]);
        if LOG {
            ln_in_place(simd, of_categories.as_flattened_mut());
            ln_in_place(simd, scores[..given].as_flattened_mut());
        }
        let prior = scores[0];
        scores[given..].fill(prior);
        score::<S, V, W, LOG>(simd, encoding, job.rows.clone(), of_categories, tables, scores);
        if !LOG {
            add_across(simd, scores, densities);
        }
    }
    if LOG {
        exponentiate::<S, V, W>(simd, scores, densities, peaks);
    }
    match job.weights {
        [] => factors.fill(1.0),
        weights => factors.copy_from_slice(weights),
    }
    // Each weight becomes what scales its row's scores to sum to it. A row of none has density one.
    let mut is_safe = true;
    for ((factor, total), peak) in factors.iter_mut().zip(&mut *densities).zip(&mut *peaks) {
        (*total, *peak) = if *factor > 0.0 { (*total, *peak) } else { (1.0, 0.0) };
        let is_sound = *total > SMALLEST_PRODUCT;
        is_safe &= is_sound;
        *factor /= if is_sound { *total } else { 1.0 };
    }
    (LOG || is_safe).then_some(())?;
    ln_in_place(simd, densities);
    if LOG {
        add_scaled(densities, 1.0, peaks);
    }

    let wanted = output.sums.chunks_mut(W * width).zip(output.sizes.chunks_mut(W));
    for (scores, (sums, sizes)) in scores.chunks_exact(rows).zip(wanted) {
        let (tile, shares) = (job.rows.clone(), (scores, &*factors));
        let own = tally::<S, V, W>(simd, encoding, tile, shares, tables, of_categories);
        add_scaled(sizes, 1.0, &own);
        to_lines(simd, of_categories, None, sums);
    }
    for (scores, shares) in scores.chunks_exact(rows).zip(output.shares.chunks_mut(W * rows)) {
        to_lines(simd, scores, Some(factors), shares);
    }
    if !output.densities.is_empty() {
        output.densities.copy_from_slice(densities);
    }
    Some(dot(simd, job.weights, &densities[..job.weights.len()]))
}

/// Turns logarithms into scores relative to each row's peak, and adds them to its total.
#[inline(always)]
fn exponentiate<S: Simd, V: Lanes<S, W>, const W: usize>(
    simd: S,
    scores: &mut [[f64; W]],
    totals: &mut [f64],
    peaks: &mut [f64],
) {
    peaks.fill(f64::MIN);
    for scores in scores.chunks_exact(totals.len()) {
        for (peak, score) in peaks.iter_mut().zip(scores) {
            let own = V::load_array_ref(simd, score).reduce_max();
            *peak = if own > *peak { own } else { *peak };
        }
    }
    for scores in scores.chunks_exact_mut(totals.len()) {
        for (&peak, score) in peaks.iter().zip(&mut *scores) {
            *score = (V::load_array_ref(simd, score) - peak).to_array();
        }
        exp_in_place(simd, scores.as_flattened_mut());
        add_across(simd, scores, totals);
    }
}
