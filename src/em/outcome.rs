//! How one start ended, and what all the starts of a fit found.

use crate::error::Error;

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// The stop rule was met.
    Converged,
    /// The iterations ran out.
    MaxIterations,
    /// The observer ended it.
    Observer,
}

/// Where one start led.
#[derive(Clone, Debug)]
pub(crate) struct Run<P> {
    pub(crate) params: P,
    pub(crate) log_likelihood: f64,
    pub(crate) objective: f64,
    pub(crate) trace: Vec<f64>,
    pub(super) e_steps: usize,
    pub(super) reason: StopReason,
}

/// A local maximum, and how many starts led to it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Optimum {
    /// Its log-likelihood, plus the log prior if the model has one.
    pub log_likelihood: f64,
    /// The starts that ended within 1e-4 of it.
    pub starts: usize,
    /// What it is ranked by: its log-likelihood less its spuriousness.
    merit: f64,
}

/// What the starts of a fit found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Search {
    /// How many starts were run to their end, failures included.
    pub starts: usize,
    /// The distinct optima, best first. If a sample was searched, those far behind have the height
    /// of the sample's estimate.
    pub optima: Vec<Optimum>,
    /// Why each failed start failed.
    pub failures: Vec<Error>,
    /// Whether the cap on starts, or the observer, ended the search before the best optimum
    /// had been confirmed. A higher one may exist.
    pub cut_short: bool,
    /// Shrinks the tolerance for a table of proportions, whose whole log-likelihood is small.
    unit: Option<f64>,
}

impl Search {
    pub(super) fn for_observations(observations: Option<f64>) -> Self {
        Self { unit: observations.map(|all| (all / 10.0).min(1.0)), ..Self::default() }
    }

    pub(crate) fn of_one(objective: f64) -> Self {
        let mut search = Self { starts: 1, ..Self::default() };
        search.add(objective, 0.0, 1);
        search
    }

    /// The search after its best start has climbed on from `before` to `after`.
    pub(super) fn continued(mut self, before: f64, after: f64) -> Self {
        let mut spuriousness = 0.0;
        if let Some(known) = self.find(before).map(|place| &mut self.optima[place]) {
            (known.starts, spuriousness) = (known.starts - 1, known.log_likelihood - known.merit);
        }
        self.optima.retain(|optimum| optimum.starts > 0);
        self.add(after, spuriousness, 1);
        self
    }

    /// Counts `starts` that ended at `objective`. Returns that optimum's place, and whether it is new.
    pub(super) fn add(
        &mut self,
        objective: f64,
        spuriousness: f64,
        starts: usize,
    ) -> (usize, bool) {
        if let Some(place) = self.find(objective) {
            let known = &mut self.optima[place];
            (known.starts, known.log_likelihood) =
                (known.starts + starts, known.log_likelihood.max(objective));
            return (place, false);
        }
        let merit = objective - spuriousness;
        let place = self.optima.partition_point(|known| known.merit > merit);
        self.optima.insert(place, Optimum { log_likelihood: objective, starts, merit });
        (place, true)
    }

    fn find(&self, objective: f64) -> Option<usize> {
        let is_same =
            |known: &Optimum| (known.log_likelihood - objective).abs() <= self.tolerance(objective);
        self.optima.iter().position(is_same)
    }

    /// Heights this close are one optimum. The relative part allows for rounding in very large sums.
    pub(super) fn tolerance(&self, height: f64) -> f64 {
        1e-4 * self.unit.unwrap_or(1.0) + 1e-12 * height.abs()
    }

    /// How many optima lie within `gap` of the best, itself included.
    pub(super) fn within(&self, gap: f64) -> usize {
        self.optima.partition_point(|optimum| optimum.merit >= self.optima[0].merit - gap)
    }
}
