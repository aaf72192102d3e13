//! The one replicate loop.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::design::Resampling;
use crate::error::{Error, Result, require, require_at_most};
use crate::limits;
use crate::numeric::parallel::{self, Load};
use crate::report::observer::Observer;

/// What an observer is told as replicates finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Replicates finished so far.
    pub done: usize,
    /// Replicates asked for.
    pub total: usize,
}

/// How replicates came about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Provenance {
    /// What was drawn.
    pub resampling: Resampling,
    /// The seed that repeats the run, unless the replicates were computed elsewhere.
    pub seed: Option<u64>,
    /// The number of the first replicate.
    pub first: usize,
    /// How many replicates failed and were left out.
    pub failures: usize,
    /// Why the first of them failed.
    pub first_failure: Option<String>,
    /// Whether the observer ended the run early.
    pub was_stopped: bool,
}

/// An evaluation appends its numbers to a list, or appends nothing and says why.
pub(crate) type Outcome = std::result::Result<(), String>;

/// The size of one evaluation.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    /// The numbers that it gives.
    pub(crate) width: usize,
    /// About how many rows it touches. If that is not known, it is taken to be slow.
    pub(crate) rows: Option<usize>,
}

/// The numbers of consecutive evaluations, without those that failed.
#[derive(Default)]
pub(crate) struct Evaluations {
    /// Chunk by chunk.
    numbers: Vec<Vec<f64>>,
    width: usize,
    pub(crate) attempted: usize,
    pub(crate) first_failure: Option<(usize, String)>,
}

impl Evaluations {
    /// Evaluates `0..count` in parallel. `asks_to_stop` is told how many have finished.
    pub(crate) fn of<S>(
        count: usize,
        Size { width, rows }: Size,
        state: impl Fn() -> S + Sync,
        evaluate: impl Fn(&mut S, usize, &mut Vec<f64>) -> Outcome + Sync,
        asks_to_stop: impl Fn(usize) -> bool + Sync,
    ) -> Self {
        // Chunks are long enough to hide their own cost, and many enough to share out slow work.
        let chunk = rows.map_or(1, |rows| 32_768 / rows.max(1));
        let chunk = chunk.min(count / 64).max(count >> 20).max(1);
        let (done, is_stopped) = (AtomicUsize::new(0), AtomicBool::new(false));
        let run_chunk = |state: &mut S, number: usize| {
            if is_stopped.load(Relaxed) {
                return None;
            }
            let indices = number * chunk..count.min((number + 1) * chunk);
            let (attempted, mut failure) = (indices.len(), None);
            let mut numbers = Vec::with_capacity(attempted * width);
            for index in indices {
                if let Err(cause) = evaluate(state, index, &mut numbers) {
                    std::hint::cold_path();
                    failure.get_or_insert((index, cause));
                }
            }
            if asks_to_stop(done.fetch_add(attempted, Relaxed) + attempted) {
                is_stopped.store(true, Relaxed);
            }
            Some((numbers, attempted, failure))
        };
        let chunks = parallel::map(count.div_ceil(chunk), Load::Unknown, state, run_chunk);
        let mut all = Self { width, ..Self::default() };
        // Up to the first gap, so that a stopped run is the beginning of a complete one.
        for (numbers, attempted, failure) in chunks.into_iter().map_while(|chunk| chunk) {
            all.numbers.push(numbers);
            all.attempted += attempted;
            all.first_failure = all.first_failure.or(failure);
        }
        all
    }

    fn kept(&self) -> usize {
        self.numbers.iter().map(Vec::len).sum::<usize>() / self.width
    }

    /// One of the numbers of every evaluation.
    pub(crate) fn column(&self, index: usize) -> Vec<f64> {
        let mut column = Vec::with_capacity(self.kept());
        for chunk in &self.numbers {
            match self.width {
                1 => column.extend_from_slice(chunk),
                width => column.extend(chunk.chunks_exact(width).map(|numbers| numbers[index])),
            }
        }
        column
    }
}

/// The settings that every kind of resampling has.
#[derive(Clone, Debug)]
pub(crate) struct Replication {
    pub(crate) resamples: usize,
    pub(crate) first: usize,
    pub(crate) seed: Option<u64>,
    pub(crate) skip_failures: bool,
    pub(crate) observer: Observer<Progress>,
}

impl Default for Replication {
    fn default() -> Self {
        Self {
            resamples: 9_999,
            first: 0,
            seed: None,
            skip_failures: false,
            observer: Observer::NONE,
        }
    }
}

impl Replication {
    /// Checks the settings, and returns the seed of a run.
    pub(crate) fn begin(&self) -> Result<u64> {
        const WHAT: &str = "the number of resamples";
        require(self.resamples >= 2, WHAT, self.resamples as f64, "at least 2")?;
        require_at_most(WHAT, self.first.saturating_add(self.resamples), limits::STORED_NUMBERS)?;
        // The keys of a hash map are the one source of entropy that every target has.
        Ok(self.seed.unwrap_or_else(|| RandomState::new().hash_one(())))
    }

    /// Evaluates each replicate by its number, and returns at least two. Each thread has a `state`.
    pub(crate) fn run<S>(
        &self,
        (seed, resampling): (u64, Resampling),
        size: Size,
        state: impl Fn() -> S + Sync,
        replicate: impl Fn(&mut S, usize, &mut Vec<f64>) -> Outcome + Sync,
    ) -> Result<(Evaluations, Provenance)> {
        let Self { resamples: total, first, .. } = *self;
        let stored = total.saturating_mul(size.width);
        require_at_most("resamples times the statistic's length", stored, limits::STORED_NUMBERS)?;
        let mut all = Evaluations::of(
            total,
            size,
            state,
            |state, index, numbers| replicate(state, first + index, numbers),
            |done| self.observer.asks_to_stop(Progress { done, total }),
        );
        let (attempted, kept) = (all.attempted, all.kept());
        let (failures, was_stopped) = (attempted - kept, attempted < total);
        let first_failure = match all.first_failure.take() {
            Some((index, cause)) if !self.skip_failures || kept < 2 => {
                let (failed, first) = (failures, first + index);
                return Err(Error::ReplicatesFailed { failed, total: attempted, first, cause });
            }
            None if kept < 2 => return Err(Error::Stopped),
            failure => failure.map(|(_, cause)| cause),
        };
        let seed = Some(seed);
        Ok((all, Provenance { resampling, seed, first, failures, first_failure, was_stopped }))
    }
}
