//! The one EM loop.

use std::mem::{swap, take};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::em::landscape::Landscape;
use crate::em::outcome::Run;
use crate::em::params::numbers_of;
use crate::em::run::anderson::Anderson;
use crate::em::run::chart::Chart;
use crate::em::run::collapse::NARROWING;
use crate::em::run::pace::Pace;
use crate::em::run::point::{Buffers, Evaluator, Point};
use crate::em::run::stopping::ErrorBound;
use crate::em::{Em, EmModel, Fit, Params, Progress, Search, Space, Stop, StopReason};
use crate::error::{Error, Result};

/// The rounding error first assumed of a log-likelihood, relative to its size.
const ROUNDING: f64 = 1e-13;
/// A fall beyond this, relative to the log-likelihood, is a bug in the model.
const LARGEST_ROUNDING: f64 = 1e-8;
/// A run this long is audited each time its length doubles, in case EM is crawling.
const FIRST_AUDIT: usize = 128;

struct Runner<'a, M: EmModel> {
    evaluator: Evaluator<'a, M>,
    here: Point<M>,
    accelerator: Option<Anderson>,
    trace: Vec<f64>,
    /// The largest rounding error known in the objective.
    noise: f64,
    /// Whether the model may be shown points that it did not produce.
    has_space: bool,
    target: Vec<f64>,
}

impl Em {
    /// Climbs from one start to the maximum nearest it. Labels keep the start's order.
    ///
    /// # Errors
    /// An invalid setting; a start outside the model's space or at which the data are impossible;
    /// a log-likelihood that falls or stops being finite; a component that collapses; an error
    /// from the M-step; a spent budget.
    pub fn fit_from<M: EmModel>(&self, model: M, start: M::Params) -> Result<Fit<M>> {
        let run = self.run_from(&model, start)?;
        let search = Search::of_one(run.objective);
        Ok(Fit::new(model, run, search, self.clone()))
    }

    /// Carries on from a fit with these settings and a fresh budget, extending its trace.
    ///
    /// # Errors
    /// As for [`fit_from`](Self::fit_from).
    pub fn resume<M: EmModel>(&self, fit: Fit<M>) -> Result<Fit<M>> {
        let Fit { model, run: mut earlier, search, .. } = fit;
        let mut run = self.run_from(&model, earlier.params)?;
        earlier.trace.pop();
        run.trace.splice(..0, earlier.trace);
        run.e_steps += earlier.e_steps;
        let search = search.continued(earlier.objective, run.objective);
        Ok(Fit::new(model, run, search, self.clone()))
    }

    pub(crate) fn run_from<M: EmModel>(
        &self,
        model: &M,
        start: M::Params,
    ) -> Result<Run<M::Params>> {
        self.validate()?;
        self.run(model, start, 0, &AtomicBool::new(false), |_| false)
    }

    /// Climbs from `start`, which is start `number` of a search that `halted` can end.
    /// `has_arrived` is told the objective after each iteration, and can end this start alone.
    pub(crate) fn run<M: EmModel>(
        &self,
        model: &M,
        start: M::Params,
        number: usize,
        halted: &AtomicBool,
        mut has_arrived: impl FnMut(f64) -> bool,
    ) -> Result<Run<M::Params>> {
        let mut runner = Runner::new(model, start, self.accelerate)?;
        let reason = runner.climb(self, |runner| {
            let progress = Progress {
                start: number,
                iteration: runner.iterations(),
                e_steps: runner.evaluator.e_steps,
                log_likelihood: runner.here.log_likelihood,
            };
            if self.observer.asks_to_stop(progress) {
                halted.store(true, Ordering::Relaxed);
            }
            halted.load(Ordering::Relaxed) || has_arrived(runner.here.objective)
        })?;
        let Point { log_likelihood, objective, .. } = runner.here;
        if reason == StopReason::MaxIterations && !self.keep_unconverged {
            return Err(Error::NotConverged { iterations: runner.iterations(), log_likelihood });
        }
        let params = model.prepare(runner.here.params)?;
        let (trace, e_steps) = (runner.trace, runner.evaluator.e_steps);
        Ok(Run { params, log_likelihood, objective, trace, e_steps, reason })
    }
}

impl<'a, M: EmModel> Runner<'a, M> {
    fn new(model: &'a M, start: M::Params, accelerate: bool) -> Result<Self> {
        let mut start = model.prepare(start)?;
        let mut numbers = numbers_of(&start);
        if numbers.is_empty() {
            return Err(Error::Empty { what: "the start" });
        }
        let declared = model.space();
        let has_space = declared.is_some();
        let space = declared.unwrap_or_else(|| Space::new().real(numbers.len()));
        space.validate(numbers.len())?;
        space.admit(&mut numbers).map_err(|trespass| trespass.into_error("the start", &start))?;
        space.normalise(&mut numbers);
        start.fill_from(&mut numbers.iter().copied());

        let chart = Chart::new(space, &numbers);
        let accelerator = (accelerate && has_space)
            .then(|| Anderson::new(chart.roles.len(), chart.space.free_parameters()));
        let spare = Buffers { numbers, ..Buffers::default() };
        let mut evaluator = Evaluator { model, chart, expected: None, spare, e_steps: 0 };
        let here = evaluator.evaluate(start);
        let (trace, noise) = (vec![here.log_likelihood], model.rounding());
        Ok(Self { evaluator, here, accelerator, trace, noise, has_space, target: Vec::new() })
    }

    fn iterations(&self) -> usize {
        self.trace.len() - 1
    }

    fn slack(&self) -> f64 {
        self.noise.max(ROUNDING * self.here.objective.abs())
    }

    fn climb(
        &mut self,
        settings: &Em,
        mut is_halted: impl FnMut(&Self) -> bool,
    ) -> Result<StopReason> {
        let mut bound = match settings.stop {
            Stop::RemainingError(tolerance) => Some(ErrorBound::new(tolerance)),
            _ => None,
        };
        // A landing is the objective after a jump that an audit made.
        let (mut pace, mut has_jumped, mut last_landing) = (Pace::default(), false, f64::MIN);
        loop {
            self.require_way_on()?;
            if self.evaluator.rescale(&mut self.here) | take(&mut has_jumped) {
                pace.forget();
                self.accelerator.iter_mut().for_each(Anderson::forget);
                bound.iter_mut().for_each(ErrorBound::forget);
            }
            pace.follow(&self.here.buffers.coordinates, &self.here.buffers.image_coordinates);

            let (height, slack) = (self.here.objective, self.slack());
            let is_met = bound.as_mut().is_some_and(|bound| {
                if self.has_space {
                    bound.learn_resolution(|| self.evaluator.resolution(&self.here));
                }
                bound.is_met(&self.evaluator.chart, &pace, height, slack)
            });
            let better = self.audit_if_due(is_met);
            if is_met && better.is_none() {
                return self.require_resolved().map(|()| StopReason::Converged);
            }
            if self.iterations() >= settings.max_iterations {
                return Ok(StopReason::MaxIterations);
            }

            let mut is_last =
                matches!(settings.stop, Stop::ParameterChange(change) if self.moves_within(change));
            if let Some(point) = better {
                // Where EM's own rounding undoes each jump, the run ends on the second.
                is_last = is_met && point.objective <= last_landing + slack;
                (has_jumped, last_landing) = (true, point.objective);
                self.noise = self.evaluator.model.rounding();
                self.move_to(point);
            } else if is_last || !pace.is_slow() || !self.try_accelerated_step() {
                self.plain_step()?;
            }
            self.trace.push(self.here.log_likelihood);
            let is_halted = is_halted(self);
            let gain = (self.here.objective - height).abs();
            if is_last
                || matches!(settings.stop, Stop::LogLikelihoodChange(change) if gain <= change)
            {
                return Ok(StopReason::Converged);
            }
            if is_halted {
                return Ok(StopReason::Observer);
            }
        }
    }

    fn audit_if_due(&mut self, is_ending: bool) -> Option<Point<M>> {
        let (iterations, slack) = (self.iterations(), self.slack());
        let is_slow =
            self.accelerator.is_some() && iterations >= FIRST_AUDIT && iterations.is_power_of_two();
        self.evaluator.chart.has_narrow_margin |= is_slow;
        (is_slow || is_ending && self.has_space).then(|| self.evaluator.audit(&self.here, slack))?
    }

    fn moves_within(&self, change: f64) -> bool {
        let Buffers { numbers, image_numbers, .. } = &self.here.buffers;
        numbers.iter().zip(image_numbers).all(|(from, to)| (to - from).abs() <= change)
    }

    fn move_to(&mut self, mut point: Point<M>) {
        swap(&mut self.here, &mut point);
        self.evaluator.spare = point.buffers;
    }

    /// Checks the M-step from here before the model sees its result, which it may be unable to
    /// bear.
    fn require_way_on(&self) -> Result<()> {
        if let Err(error) = &self.here.image {
            if matches!(error, Error::OutsideSpace { .. }) {
                self.require_no_collapse(&self.here.buffers.image_numbers)?;
            }
            return Err(error.clone());
        }
        let Buffers { image_numbers, coordinates, image_coordinates, .. } = &self.here.buffers;
        let vanishes = |c: usize, image: f64| image == 0.0 && coordinates[c] > 0.0;
        if self.evaluator.chart.spreads().any(|c| vanishes(c, image_coordinates[c])) {
            let iteration = self.trace.len();
            self.evaluator.require_no_collapse(image_numbers, &self.here, iteration, vanishes)?;
        }
        Ok(())
    }

    fn require_no_collapse(&self, numbers: &[f64]) -> Result<()> {
        let is_narrow = |_, coordinate: f64| coordinate < NARROWING[2];
        self.evaluator.require_no_collapse(numbers, &self.here, self.trace.len(), is_narrow)
    }

    /// How much the last bits of the numbers move the objective here.
    fn measured_noise(&self) -> f64 {
        Landscape::new(self.evaluator.model, &self.here.params, &self.evaluator.chart.space).noise
    }

    /// A collapse can also come to rest, with a variance as small as the rounding of its mean.
    fn require_resolved(&self) -> Result<()> {
        let Buffers { numbers, coordinates, .. } = &self.here.buffers;
        let has_vanished = self.evaluator.chart.spreads().any(|c| coordinates[c] < 1e-7);
        match has_vanished && self.measured_noise() > 0.1 + self.slack() {
            true => self.require_no_collapse(numbers),
            false => Ok(()),
        }
    }

    fn plain_step(&mut self) -> Result<()> {
        // This point is being left, so its image is moved out and any error stands in.
        let image = std::mem::replace(&mut self.here.image, Err(Error::Stopped))?;
        swap(&mut self.evaluator.spare.numbers, &mut self.here.buffers.image_numbers);
        let next = self.evaluator.evaluate(image);

        let (iteration, previous, current) =
            (self.trace.len(), self.here.objective, next.objective);
        let fall = previous - current;
        let allowed = LARGEST_ROUNDING * (1.0 + previous.abs()) + self.evaluator.model.rounding();
        if !current.is_finite() || fall > allowed {
            self.require_no_collapse(&next.buffers.numbers)?;
            if !current.is_finite() {
                return Err(Error::NonFiniteLikelihood { iteration, previous, current });
            }
            if !self.has_space || fall > 100.0 * self.measured_noise() {
                return Err(Error::LikelihoodDecreased { iteration, previous, current });
            }
        }
        // EM never falls, so a small fall measures the rounding of this model's sums.
        self.noise = self.noise.max(2.0 * fall);
        self.move_to(next);
        Ok(())
    }

    fn try_accelerated_step(&mut self) -> bool {
        /// A failed proposal improves the linear model, so the next is a better bet than a plain
        /// step.
        const TRIES: usize = 3;
        let floor = self.here.objective - self.slack();
        let Buffers { coordinates, image_coordinates, .. } = &self.here.buffers;
        let Some(accelerator) = &mut self.accelerator else { return false };
        for _ in 0..TRIES {
            accelerator.record(coordinates, image_coordinates);
            self.target.clone_from(image_coordinates);
            if !accelerator.extrapolate(&mut self.target) {
                break;
            }
            let proposal = self.evaluator.visit(&self.target, &self.here.params);
            accelerator.judge(proposal.as_ref().is_some_and(|point| point.objective >= floor));
            let Some(point) = proposal else { break };
            if point.objective >= floor {
                self.move_to(point);
                return true;
            }
            accelerator.record(&point.buffers.coordinates, &point.buffers.image_coordinates);
            self.evaluator.spare = point.buffers;
        }
        false
    }
}
