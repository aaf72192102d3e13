//! The builder that starts permutation tests.

use std::ops::ControlFlow;

use super::arrangements::Arrangements;
use super::joint::{TestOf, Tested};
use super::test::Test;
use crate::bootstrap::results::output::{Output, estimate_of, record};
use crate::error::{Error, Result};
use crate::numeric::random::{Purpose, Streams};
use crate::report::observer::Observer;
use crate::resample::design::Design;
use crate::resample::replicates::{Outcome, Progress, Replication, Size};
use crate::resample::scheme::Scheme;

/// Settings for a permutation test.
///
/// Permutation `i` depends on the seed and `i` alone, so results are the same bits on any number of
/// threads.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Permutation {
    pub(super) replication: Replication,
    pub(super) scheme: Scheme,
}

impl Permutation {
    /// 9,999 permutations of single rows, with a new seed for each run.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of random permutations, at least two. If there are no more arrangements
    /// than that, each is taken once and the test is [exact](Test::is_exact).
    pub fn resamples(mut self, resamples: usize) -> Self {
        self.replication.resamples = resamples;
        self
    }

    /// Sets the seed. Without one, each run draws its own and [reports](Test::provenance) it.
    pub fn seed(mut self, seed: u64) -> Self {
        self.replication.seed = Some(seed);
        self
    }

    /// Keeps rows within their strata, and moves clusters whole. Where rows change samples, the
    /// labels are those of the first sample's rows, followed by those of the next.
    pub fn scheme(self, scheme: Scheme) -> Self {
        Self { scheme, ..self }
    }

    /// Leaves out and counts arrangements on which the statistic fails or is not finite, instead
    /// of returning an error. The test keeps its level among the others.
    pub fn skip_failures(mut self) -> Self {
        self.replication.skip_failures = true;
        self
    }

    /// Calls `observer` as permutations finish, from whichever thread ran them. On `Break` a random
    /// run returns those so far. Part of an enumeration is no test, so that gives
    /// [`Error::Stopped`].
    pub fn observe(
        mut self,
        observer: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        self.replication.observer = Observer::new(observer);
        self
    }

    /// Tests each number of a closure's output.
    pub(super) fn of_output<A: Arrangements, S, O: Output<Result: Tested>>(
        &self,
        (design, arrangements): (&Design, &A),
        state: impl Fn() -> S + Sync,
        statistic: impl Fn(&A::Room, &mut S) -> O + Sync,
    ) -> Result<TestOf<O>> {
        let original = || statistic(&arrangements.original(), &mut state());
        let observed = estimate_of(Pivot(original()))?;
        let mut tests =
            self.run((design, arrangements), &observed, &state, |room, state, numbers| {
                record(Pivot(statistic(room, state)), Some(observed.len()), numbers)
            })?;
        tests[0].is_folded = O::IS_STUDENTIZED;
        Ok(O::Result::gather_tests(tests, O::names(|| Some(original()))))
    }

    /// Tests each of the `observed` numbers against those that `evaluate` appends.
    pub(super) fn run<A: Arrangements, S>(
        &self,
        (design, arrangements): (&Design, &A),
        observed: &[f64],
        state: impl Fn() -> S + Sync,
        evaluate: impl Fn(&A::Room, &mut S, &mut Vec<f64>) -> Outcome + Sync,
    ) -> Result<Vec<Test>> {
        let (seed, count) = (self.replication.begin()?, arrangements.count());
        if count < 2 {
            let reason = "nothing can move; no stratum has two rows or clusters to exchange";
            return Err(Error::unavailable("a permutation test", reason));
        }
        let mut replication = self.replication.clone();
        let is_exact = count <= replication.resamples as u64;
        if is_exact {
            replication.resamples = count as usize;
        }
        let streams = Streams::new(seed, Purpose::FirstSample);
        let (all, provenance) = replication.run(
            (seed, design.resampling()),
            Size { width: observed.len(), rows: Some(design.rows) },
            || (arrangements.original(), state()),
            |(room, state), index, numbers| {
                match is_exact {
                    true => arrangements.nth(index as u64, room),
                    false => arrangements.draw(streams, index, room),
                }
                evaluate(room, state, numbers)
            },
        )?;
        if is_exact && provenance.was_stopped {
            return Err(Error::Stopped);
        }
        let test = |(index, &observed)| {
            Test::new(observed, all.column(index), is_exact, provenance.clone())
        };
        Ok(observed.iter().enumerate().map(test).collect())
    }
}

/// An output as it is tested: a studentized value is divided by its standard error.
struct Pivot<O>(O);

impl<O: Output> Output for Pivot<O> {
    type Result = O::Result;

    #[inline]
    fn write(self, numbers: &mut Vec<f64>) -> Outcome {
        self.0.write(numbers)?;
        if O::IS_STUDENTIZED
            && let [.., value, error] = &mut numbers[..]
        {
            *value /= *error;
            numbers.pop();
        }
        Ok(())
    }
}
