//! The search for the highest maximum from many starts.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::em::outcome::{Optimum, Run, Search, StopReason};
use crate::em::{Em, EmModel, Fit, RandomStart};
use crate::error::{Error, Result};
use crate::numeric::parallel::{self, Load};
use crate::numeric::random::{Purpose, Streams};

// A few starts that agree mislead when a rival optimum draws most of them. With these figures an
// optimum that draws a quarter of the starts is missed about once in a thousand fits.
const FEWEST_TRIES: usize = 24;
const CONFIRMATIONS: usize = 8;
const MOST_STARTS: usize = 200;
/// A sample that needs more starts than this does not stand for its table.
const MOST_SAMPLE_STARTS: usize = 40;
/// So many starts are random, and after them one in so many. The others are neighbours of the best.
const RANDOM: usize = 8;
/// The iterations spent on a model that stays far below its bar. A class that fits only noise
/// climbs more slowly the more rows there are, so its search would otherwise outgrow the table.
const MOST_FUTILE_ITERATIONS: usize = 6_000;

impl Em {
    /// Searches for the highest maximum from many starts, in parallel.
    ///
    /// It tries at least 24 (or as many as [the model asks](RandomStart::fewest_starts)), and
    /// goes on until the best value (within 1e-4) has been reached eight
    /// times and has stood for a while: longer, the more optima lie close behind it. At most 200
    /// starts run to their end. Where the model has [neighbours](RandomStart::neighbour), most
    /// later starts are those, and one that falls far behind is dropped uncounted. A large table is
    /// searched on a [sample](RandomStart::sample) if one optimum stands out there, and finished on
    /// the whole. An [evident start](RandomStart::evident_start) is the only one.
    /// [`Fit::search`] tells what the starts found.
    ///
    /// # Errors
    /// An invalid setting, or the failure of every start for a reason listed at
    /// [`fit_from`](Self::fit_from).
    pub fn fit<M>(&self, model: M) -> Result<Fit<M>>
    where
        M: RandomStart + Sync,
        M::Params: Send,
    {
        self.fit_against(model, f64::NEG_INFINITY)
    }

    /// As [`fit`](Self::fit), for a model that is of no use below a log-likelihood of `bar`.
    pub(crate) fn fit_against<M: RandomStart<Params: Send> + Sync>(
        &self,
        model: M,
        bar: f64,
    ) -> Result<Fit<M>> {
        self.validate()?;
        let free = model.space().map_or(0, |space| space.free_parameters());
        let fixed = self.starts.or(model.has_one_maximum().then_some(1));
        let (halted, iterations) = Default::default();
        let searcher = Searcher { em: self, fixed, free, halted, iterations };
        let Findings { search, mut leaders } = match searcher.through_a_sample(&model) {
            Some(findings) => findings,
            None => searcher.search(&model, MOST_STARTS, 1, bar)?,
        };
        let mut run = leaders.swap_remove(0);
        model.canonicalise(&mut run.params);
        Ok(Fit::new(model, run, search, self.clone()))
    }
}

struct Searcher<'a> {
    em: &'a Em,
    /// The number of starts, unless it adapts.
    fixed: Option<usize>,
    free: usize,
    /// Set once the observer has ended the fit.
    halted: AtomicBool,
    /// Of all starts so far, on samples too.
    iterations: AtomicUsize,
}

struct Findings<P> {
    search: Search,
    /// A run for each of the first few optima.
    leaders: Vec<Run<P>>,
}

impl<P> Findings<P> {
    /// Counts `starts` that ended as `run` did, and returns whether it is a new best optimum.
    fn add(&mut self, run: Run<P>, spuriousness: f64, starts: usize) -> bool {
        let (place, is_new) = self.search.add(run.objective, spuriousness, starts);
        if is_new && place <= self.leaders.len() {
            self.leaders.insert(place, run);
        } else if let Some(known) =
            self.leaders.get_mut(place).filter(|known| known.objective < run.objective)
        {
            *known = run;
        }
        is_new && place == 0
    }
}

enum Ending<P> {
    Climbed(Run<P>),
    /// At the known optimum of this height.
    Entered(f64),
    FellBehind,
}

impl Searcher<'_> {
    fn is_halted(&self) -> bool {
        self.halted.load(Ordering::Relaxed)
    }

    /// Heights this close may differ only by chance.
    fn chance(&self) -> f64 {
        10.0 + 0.1 * self.free as f64
    }

    fn rivals(&self, search: &Search) -> usize {
        search.within(self.chance()).saturating_sub(1)
    }

    /// Searches ever larger samples, until one has a best optimum with no rival, and stands for
    /// the table.
    fn through_a_sample<M>(&self, model: &M) -> Option<Findings<M::Params>>
    where
        M: RandomStart + Sync,
        M::Params: Send,
    {
        let observations = model.observations().filter(|_| self.fixed.is_none())?;
        let (streams, mut rows) =
            (Streams::new(self.em.seed, Purpose::Samples), (8 * self.free).max(1_000));
        loop {
            let sample = model.sample(rows, &mut streams.get(rows))?;
            if let Ok(found) =
                self.search(&sample, MOST_SAMPLE_STARTS, MOST_SAMPLE_STARTS, f64::NEG_INFINITY)
                && (self.is_halted() || !found.search.cut_short && self.rivals(&found.search) == 0)
                && let Some(whole) = self.finish(model, found, observations / rows as f64)
            {
                return Some(whole);
            }
            rows = rows.saturating_mul(4);
        }
    }

    /// Scores a sample's optima on a table that is `times` as large, and climbs those that may be
    /// its best. Gives nothing if the table holds what the sample lacked, such as a few far rows.
    fn finish<M: RandomStart>(
        &self,
        model: &M,
        sampled: Findings<M::Params>,
        times: f64,
    ) -> Option<Findings<M::Params>> {
        let Findings { mut search, mut leaders } = sampled;
        // A pass over the table is wasted on an optimum that the sample puts out of reach. Its
        // height is scaled up from the sample's.
        let (top, reach, mut whole) = (leaders[0].objective, 100.0 + 2.0 * self.free as f64, 0.0);
        for (rank, run) in leaders.iter_mut().enumerate() {
            run.objective = match top - run.objective {
                gap if gap > reach => whole - times * gap,
                _ => model.log_likelihood(&run.params) + model.log_prior(&run.params),
            };
            whole = if rank == 0 { run.objective } else { whole };
        }
        if leaders.iter().any(|run| !run.objective.is_finite()) {
            return None;
        }
        let merit = |run: &Run<M::Params>| run.objective - model.spuriousness(&run.params);
        // What a sample's estimate loses on the whole is `times` half a chi-squared variable.
        let floor = leaders.iter().map(merit).fold(f64::MIN, f64::max)
            - 4.0 * times * (self.free as f64).sqrt();
        let optima = std::mem::take(&mut search.optima);
        let mut findings = Findings { search, leaders: Vec::new() };
        for (mut run, optimum) in leaders.into_iter().zip(optima) {
            if merit(&run) >= floor {
                let before = run.objective;
                run = self.em.run(model, run.params, 0, &self.halted, |_| false).ok()?;
                let is_chance = run.objective - before < times * (20.0 + 2.0 * self.free as f64);
                if !is_chance && !self.is_halted() {
                    return None;
                }
            }
            let spuriousness = model.spuriousness(&run.params);
            findings.add(run, spuriousness, optimum.starts);
        }
        Some(findings)
    }

    fn search<M>(
        &self,
        model: &M,
        most_starts: usize,
        kept: usize,
        bar: f64,
    ) -> Result<Findings<M::Params>>
    where
        M: RandomStart + Sync,
        M::Params: Send,
    {
        let mut findings = Findings {
            search: Search::for_observations(model.observations()),
            leaders: Vec::new(),
        };
        let rng = &mut Streams::new(self.em.seed, Purpose::Starts).get(0);
        if let Some(start) = self.fixed.is_none().then(|| model.evident_start(rng)).flatten() {
            let run = self.em.run(model, start, 0, &self.halted, |_| false)?;
            (findings.search.starts, findings.search.cut_short) = (1, self.is_halted());
            findings.add(run, 0.0, 1);
            return Ok(findings);
        }
        let is_confirmed = |search: &Search| {
            search.optima.first().is_some_and(|best| best.starts >= CONFIRMATIONS)
        };
        let (mut tried, mut found_at) = (0, 0);
        while !self.is_halted() {
            // Several rivals mean a rugged likelihood, whose best optimum few starts lead to.
            let patience =
                |search| self.rivals(search).saturating_sub(1).pow(2).min(12) * self.free / 5;
            let search = &findings.search;
            let is_settled = is_confirmed(search)
                && (search.optima.len() == 1 || tried >= model.fewest_starts())
                && tried >= FEWEST_TRIES.max(found_at + patience(search).max(12));
            let is_futile = tried >= FEWEST_TRIES
                && self.iterations.load(Ordering::Relaxed) >= MOST_FUTILE_ITERATIONS
                && findings
                    .leaders
                    .first()
                    .is_some_and(|best| best.log_likelihood + self.chance() < bar);
            // Each batch learns from those before it, so its size cannot follow the threads.
            let batch = match self.fixed {
                Some(starts) => (starts - tried).min(tried.clamp(2, 256)),
                None if is_settled || is_futile || tried >= 4 * most_starts => 0,
                None => (most_starts - search.starts).min(tried.clamp(2, 4)),
            };
            if batch == 0 {
                break;
            }
            for ending in self.run_batch(model, tried..tried + batch, &findings) {
                tried += 1;
                findings.search.starts += usize::from(!matches!(ending, Ok(Ending::FellBehind)));
                match ending {
                    Ok(Ending::FellBehind) => {}
                    Ok(Ending::Entered(height)) => drop(findings.search.add(height, 0.0, 1)),
                    Ok(Ending::Climbed(run)) => {
                        let spuriousness = model.spuriousness(&run.params);
                        found_at =
                            if findings.add(run, spuriousness, 1) { tried } else { found_at };
                        findings.leaders.truncate(kept);
                    }
                    Err(error) => findings.search.failures.push(error),
                }
            }
        }
        let search = &mut findings.search;
        search.cut_short =
            self.fixed.map_or(!is_confirmed(search), |starts| search.starts < starts);
        match (search.optima.is_empty(), search.starts) {
            (false, _) => Ok(findings),
            (true, 0) => Err(Error::Stopped),
            (true, 1) => Err(search.failures.swap_remove(0)),
            (true, starts) => Err(Error::AllStartsFailed {
                starts,
                first: Box::new(search.failures.swap_remove(0)),
            }),
        }
    }

    fn run_batch<M>(
        &self,
        model: &M,
        numbers: Range<usize>,
        known: &Findings<M::Params>,
    ) -> impl Iterator<Item = Result<Ending<M::Params>>> + use<M>
    where
        M: RandomStart + Sync,
        M::Params: Send,
    {
        let (streams, search) = (Streams::new(self.em.seed, Purpose::Starts), &known.search);
        // Behind a lock, because parameters need not be `Sync`.
        let best = known
            .leaders
            .first()
            .filter(|_| self.fixed.is_none())
            .map(|best| Mutex::new(best.params.clone()));
        let start = |(): &mut (), offset| {
            let number = numbers.start + offset;
            let rng = &mut streams.get(number);
            let best = best.as_ref().filter(|_| number > RANDOM && !number.is_multiple_of(RANDOM));
            let best = best.and_then(|best| Some(best.lock().ok()?.clone()));
            (!self.is_halted()).then(|| match best.and_then(|best| model.neighbour(&best, rng)) {
                Some(near) => {
                    self.climb(model, near, number, search, search.optima[0].log_likelihood)
                }
                None => {
                    self.climb(model, model.random_start(rng), number, search, f64::NEG_INFINITY)
                }
            })
        };
        // A batch is too short to spend its first start on learning whether threads would pay.
        let is_heavy = model.information_cost().is_some_and(|cost| cost > 2e6);
        let load = if is_heavy { Load::Heavy } else { Load::Unknown };
        parallel::map(numbers.len(), load, || (), start).into_iter().flatten()
    }

    /// A start has entered an optimum once it is just below it and gaining as little. It has fallen
    /// behind once forty iterations at its recent pace would not bring it to `goal`.
    fn climb<M: EmModel>(
        &self,
        model: &M,
        start: M::Params,
        number: usize,
        known: &Search,
        goal: f64,
    ) -> Result<Ending<M::Params>> {
        let (mut last, mut pace, mut ending) = (None, 0.0, None);
        let run = self.em.run(model, start, number, &self.halted, |height| {
            let Some(gain) = last.replace(height).map(|last| height - last) else { return false };
            let tolerance = known.tolerance(height);
            let is_entered = |optimum: &&Optimum| {
                let gap = optimum.log_likelihood - height;
                gap > -0.01 * tolerance && gap.max(gain) < 20.0 * tolerance
            };
            pace = gain.max(pace / 2.0);
            let entered = known
                .optima
                .iter()
                .find(is_entered)
                .map(|optimum| Ending::Entered(optimum.log_likelihood));
            ending =
                entered
                    .or((goal - height > 40.0 * pace + 100.0 * tolerance)
                        .then_some(Ending::FellBehind));
            ending.is_some()
        })?;
        self.iterations.fetch_add(run.trace.len(), Ordering::Relaxed);
        Ok(ending.filter(|_| run.reason == StopReason::Observer).unwrap_or(Ending::Climbed(run)))
    }
}
