//! Passes over all patterns, which join the membership's priors to the emission.
//!
//! How patterns are cut into parts depends on the table alone, so results do not depend on the
//! number of threads.

use std::cell::Cell;
use std::ops::Range;

use ndarray::ArrayView2;

use super::patterns::Patterns;
use crate::Error;
use crate::emission::job::{Job, Output};
use crate::models::mixture::membership::covariates::Subjects;
use crate::models::mixture::parameters::values::Parameters;
use crate::numeric::parallel::{self, Load};
use crate::numeric::tiles::{aligned, tiles};
use crate::numeric::vector::add_scaled;

/// Patterns whose scores for one block of classes fill half of the second-level cache.
const STRETCH: usize = 8192;
/// Parts and stretches are multiples of this, so that vector loops leave no remainders.
const STEP: usize = 32;

thread_local! {
    static SCRATCH: Cell<[Vec<f64>; 2]> = const { Cell::new([Vec::new(), Vec::new()]) };
}

/// The expected counts that a mixture's E-step hands to its M-step.
#[derive(Clone, Debug, Default)]
pub struct ExpectedCounts {
    /// The numbers at which they were taken.
    pub(crate) at: Vec<f64>,
    pub(crate) log_likelihood: f64,
    pub(crate) sizes: Vec<f64>,
    pub(crate) membership: Vec<f64>,
    pub(crate) emission: Vec<f64>,
    /// Why the E-step could not be taken.
    pub(crate) failure: Option<Error>,
}

/// What a pass knows about some patterns.
pub(crate) struct Scored<'a> {
    pub(crate) patterns: Range<usize>,
    /// As the membership gives them.
    pub(crate) priors: &'a [f64],
    /// Classes by patterns. An impossible pattern has zeros.
    pub(crate) posteriors: ArrayView2<'a, f64>,
    pub(crate) densities: &'a [f64],
}

#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    pub(crate) patterns: &'a Patterns,
    pub(crate) params: &'a Parameters,
}

impl Pass<'_> {
    /// Adds up `work` on at most `most` parts of the patterns, in parallel if they are long.
    pub(crate) fn sum<T: Send>(
        self,
        most: usize,
        work: impl Fn(Range<usize>) -> T + Sync,
        add: impl Fn(&mut T, T),
    ) -> T {
        // An even number of equal parts shares out better than full stretches and a remainder.
        let parts = match self.patterns.len().div_ceil(STRETCH) {
            1 => return work(0..self.patterns.len()),
            stretches => stretches.next_multiple_of(2).min(most),
        };
        let is_heavy = self.patterns.table.cost(self.params.classes()) > 400_000;
        let (len, load) = (self.patterns.len(), if is_heavy { Load::Heavy } else { Load::Unknown });
        let whole = |steps: Range<usize>| work(steps.start * STEP..len.min(steps.end * STEP));
        parallel::sum(len.div_ceil(STEP), parts, load, whole, add)
    }

    /// Equal stretches of at most `longest`, and shorter for very many classes, whose scores then
    /// stay within 8 MB.
    fn stretches(
        self,
        patterns: Range<usize>,
        longest: usize,
    ) -> impl Iterator<Item = Range<usize>> {
        let count = patterns.len().div_ceil(longest.min((1 << 20) / self.params.classes()));
        tiles(patterns.clone(), patterns.len().div_ceil(count).next_multiple_of(STEP).min(longest))
    }

    /// Scores one stretch, and returns its priors and its log-likelihood.
    fn score<'a>(
        &'a self,
        rows: Range<usize>,
        weights: &[f64],
        memory: &'a mut Vec<f64>,
        mut output: Output<'_>,
    ) -> (&'a [f64], f64) {
        let (Self { patterns, params }, layout) = (self, &self.params.layout);
        let priors = layout.membership.priors(
            params.membership(),
            &patterns.covariates,
            rows.clone(),
            memory,
        );
        let job =
            Job { classes: layout.classes, numbers: params.emission(), rows, weights, priors };
        (priors, crate::emission::pass::run(&*layout.emission, &patterns.table, &job, &mut output))
    }

    /// The E-step, or else the log-likelihood alone.
    pub(crate) fn expect(
        self,
        subjects: &Subjects<'_>,
        wants_sums: bool,
        expected: &mut ExpectedCounts,
    ) {
        if self.patterns.len() <= STRETCH {
            self.expect_over(0..self.patterns.len(), subjects, wants_sums, expected);
        } else {
            // Each part has its own sums, so a very large model is cut into fewer.
            let size = self.params.numbers.len()
                + self.params.layout.membership.sums(self.params.classes());
            let part = |patterns| {
                let mut part = ExpectedCounts::default();
                self.expect_over(patterns, subjects, wants_sums, &mut part);
                part
            };
            *expected = self.sum(((1 << 22) / size).clamp(2, 64), part, |sum, part| {
                sum.log_likelihood += part.log_likelihood;
                add_scaled(&mut sum.sizes, 1.0, &part.sizes);
                add_scaled(&mut sum.membership, 1.0, &part.membership);
                add_scaled(&mut sum.emission, 1.0, &part.emission);
            });
        }
        expected.at.clone_from(&self.params.numbers);
    }

    fn expect_over(
        self,
        patterns: Range<usize>,
        subjects: &Subjects<'_>,
        wants_sums: bool,
        expected: &mut ExpectedCounts,
    ) {
        let (layout, classes) = (&self.params.layout, self.params.classes());
        let ExpectedCounts { log_likelihood, sizes, membership, emission, .. } = expected;
        let lengths = [classes, layout.membership.sums(classes), classes * layout.emission.sums()];
        for (sums, len) in [&mut *sizes, membership, emission].into_iter().zip(lengths) {
            sums.clear();
            sums.resize(if wants_sums { len } else { 0 }, 0.0);
        }
        *log_likelihood = 0.0;
        let (logit, [mut of_priors, mut of_shares]) = (layout.membership.logit(), SCRATCH.take());
        // A logit's priors, shares and covariates need room in the same cache.
        for rows in self.stretches(patterns, logit.map_or(STRETCH, |_| STRETCH / 2)) {
            let logit = logit.filter(|_| wants_sums);
            let shares = aligned(&mut of_shares, logit.map_or(0, |_| classes * rows.len()));
            let output = Output { sizes, sums: emission, shares, densities: &mut [] };
            let (priors, own) =
                self.score(rows.clone(), &subjects.weights[rows.clone()], &mut of_priors, output);
            *log_likelihood += own;
            if let Some(logit) = logit {
                logit.accumulate(subjects, rows, [priors, shares], membership);
            }
        }
        SCRATCH.set([of_priors, of_shares]);
    }

    /// Shows `visit` the `patterns`, at most `longest` at a time.
    pub(crate) fn visit(
        self,
        patterns: Range<usize>,
        longest: usize,
        mut visit: impl FnMut(Scored<'_>),
    ) {
        let (classes, [mut memory, mut shares, mut densities]) =
            (self.params.classes(), [const { Vec::new() }; 3]);
        for patterns in self.stretches(patterns, longest) {
            shares.resize(classes * patterns.len(), 0.0);
            densities.resize(patterns.len(), 0.0);
            let output =
                Output { shares: &mut shares, densities: &mut densities, ..Output::default() };
            let (priors, _) = self.score(patterns.clone(), &[], &mut memory, output);
            shares.iter_mut().for_each(|share| *share = if *share < 1.0 { *share } else { 1.0 });
            let posteriors =
                ArrayView2::from_shape((classes, patterns.len()), &shares).expect("just resized");
            visit(Scored { patterns, priors, posteriors, densities: &densities });
        }
    }

    /// What `extract` appends for each stretch, over all patterns in order.
    pub(crate) fn collect<T: Send>(
        self,
        extract: impl Fn(Scored<'_>, &mut Vec<T>) + Sync,
    ) -> Vec<T> {
        let part = |patterns| {
            let mut found = Vec::new();
            self.visit(patterns, STRETCH, |scored| extract(scored, &mut found));
            found
        };
        self.sum(64, part, Extend::extend)
    }

    pub(crate) fn densities(self) -> Vec<f64> {
        self.collect(|scored, found| found.extend(scored.densities))
    }
}
