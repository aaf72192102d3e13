//! Drawing data from a mixture.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{ArrayRef2, Axis};
use rand::Rng;

use crate::bootstrap::weighing::require_whole;
use crate::error::{Result, require_at_most};
use crate::models::mixture::diagnostics::strata::Strata;
use crate::models::mixture::fitting::likelihood::Likelihood;
use crate::models::mixture::fitting::patterns::Patterns;
use crate::models::mixture::membership::covariates::Covariates;
use crate::models::mixture::parameters::values::Parameters;
use crate::models::mixture::prediction::read_covariates;
use crate::numeric::random::{choose, multinomial, require_drawable};
use crate::numeric::tiles::tiles;
use crate::{Generator, Number, limits};

/// Simulated data, and the class that each row was drawn from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Simulated<A> {
    /// A table of rows by items, or each row's successes.
    pub answers: A,
    /// The true class of each row.
    pub classes: Vec<usize>,
}

/// Tells `take` a class for each of the `subjects` of each of `rows`.
fn for_each_class<R: Rng + ?Sized>(
    params: &Parameters,
    (covariates, rows): (&Covariates, usize),
    subjects: impl Fn(usize) -> usize,
    rng: &mut R,
    mut take: impl FnMut(usize, usize),
) {
    let mut memory = Vec::new();
    for tile in tiles(0..rows, 1024) {
        let priors = params.layout.membership.priors(
            params.membership(),
            covariates,
            tile.clone(),
            &mut memory,
        );
        let stride = priors.len() / params.classes();
        for (place, row) in tile.enumerate() {
            let own = || priors[place.min(stride - 1)..].iter().step_by(stride);
            (0..subjects(row)).for_each(|_| take(row, choose(own(), 1.0, rng)));
        }
    }
}

pub(crate) fn draw_classes<X: Number, R: Rng + ?Sized>(
    params: &Parameters,
    rows: usize,
    covariates: Option<&ArrayRef2<X>>,
    rng: &mut R,
) -> Result<Vec<usize>> {
    let cells = rows.saturating_mul(params.layout.emission.items());
    require_at_most("the number of simulated cells", cells, limits::STORED_NUMBERS)?;
    let covariates = match read_covariates(params, covariates, rows)? {
        Some(values) => Covariates::new(&values, params.layout.membership.basis())?,
        None => Covariates::default(),
    };
    let mut classes = Vec::with_capacity(rows);
    for_each_class(params, (&covariates, rows), |_| 1, rng, |_, class| classes.push(class));
    Ok(classes)
}

impl Likelihood {
    /// That of new answers drawn from `params`, in which every subject keeps its covariates, its
    /// trials and the items that it skipped.
    pub(super) fn simulate_alike(&self, params: &Parameters, rng: &mut Generator) -> Result<Self> {
        self.counts.require_plain("simulating the table")?;
        self.counts.of_rows.iter().try_for_each(|counts| require_whole(counts))?;
        require_drawable("the total count", self.counts.sample_size as u64)?;
        match self.few_outcomes() {
            Some(outcomes) => self.draw_counts(params, &outcomes, rng),
            None => self.draw_subjects(params, rng),
        }
    }

    fn draw_subjects(&self, params: &Parameters, rng: &mut Generator) -> Result<Self> {
        let (Patterns { table, covariates, .. }, emission) =
            (&*self.patterns, &self.layout.emission);
        let cells = self.counts.sample_size * emission.items().max(8) as f64;
        require_at_most("the number of simulated cells", cells as usize, limits::STORED_NUMBERS)?;
        let (mut origins, mut classes) = (Vec::new(), Vec::new());
        let frequency = |pattern: usize| self.counts.frequencies[pattern] as usize;
        for_each_class(params, (covariates, table.patterns()), frequency, rng, |pattern, class| {
            origins.push(pattern);
            classes.push(class);
        });
        let draw = |subject: usize, row: &mut [f64]| {
            emission.draw(&params.class(classes[subject]), row, rng);
        };
        self.with_answers(&origins, draw, None)
    }

    /// How many answers each item of `row` allows, if they can be listed.
    pub(super) fn levels(&self, row: &[f64]) -> Option<Vec<usize>> {
        let trials = self.layout.emission.trials(row)?;
        let of_item = |categories: usize| (trials * (categories - 1) as f64 + 1.0) as usize;
        Some(self.categories().into_iter().map(of_item).collect())
    }

    /// Every row that a subject could give, if the subjects are several times as many.
    fn few_outcomes(&self) -> Option<Vec<Stratum>> {
        let (table, emission) = (&self.patterns.table, &self.layout.emission);
        let most = (self.counts.sample_size / 4.0).min(1e6);
        emission.trials(&table.row(0)).filter(|_| table.patterns() as f64 <= most)?;
        let Strata { groups, totals } = Strata::new(self);
        let (mut strata, mut all) = (Vec::new(), 0.0);
        for (&example, &subjects) in groups.examples.iter().zip(&totals).filter(|(_, n)| **n > 0.0)
        {
            let row = table.row(example as usize);
            let levels = self.levels(&row)?.into_iter().zip(&row);
            let levels: Vec<_> =
                levels.map(|(levels, cell)| (!cell.is_nan()).then_some(levels)).collect();
            let first = all as usize;
            all += levels.iter().flatten().map(|&levels| levels as f64).product::<f64>();
            (all <= most).then_some(())?;
            strata.push(Stratum {
                example: example as usize,
                subjects,
                levels,
                rows: first..all as usize,
            });
        }
        Some(strata)
    }

    /// Shares out each stratum's subjects among its outcomes, in time that does not grow with them.
    fn draw_counts(
        &self,
        params: &Parameters,
        strata: &[Stratum],
        rng: &mut Generator,
    ) -> Result<Self> {
        let of_outcomes = |outcomes: &[(&Stratum, usize)], counts| {
            let origins: Vec<usize> = outcomes.iter().map(|(stratum, _)| stratum.example).collect();
            self.with_answers(
                &origins,
                |at, row| write_digits(outcomes[at].1, &outcomes[at].0.levels, row),
                counts,
            )
        };
        let each = strata.iter().flat_map(|it| (0..it.rows.len()).map(move |number| (it, number)));
        let all = of_outcomes(&each.collect::<Vec<_>>(), None)?;
        let mut chances = all.patterns.for_rows(&all.pass(params).densities());
        chances.iter_mut().for_each(|chance| *chance = chance.exp());
        let (mut seen, mut counts) = (Vec::new(), Vec::new());
        for stratum in strata {
            multinomial(
                stratum.subjects as u64,
                &chances[stratum.rows.clone()],
                rng,
                |number, count| {
                    if count > 0 {
                        seen.push((stratum, number));
                        counts.push(count as f64);
                    }
                },
            );
        }
        of_outcomes(&seen, Some(Arc::new(counts)))
    }

    /// A table with a row like each pattern of `origins`, whose answers `answer` replaces.
    pub(super) fn with_answers(
        &self,
        origins: &[usize],
        mut answer: impl FnMut(usize, &mut [f64]),
        row_counts: Option<Arc<Vec<f64>>>,
    ) -> Result<Self> {
        let (Patterns { table, covariates, .. }, emission) =
            (&*self.patterns, &self.layout.emission);
        let mut original = (usize::MAX, Vec::new());
        let fill = |at: usize, row: &mut [f64]| {
            if original.0 != origins[at] {
                original = (origins[at], table.row(origins[at]));
            }
            row.copy_from_slice(&original.1);
            answer(at, row);
        };
        let mut patterns =
            Patterns::new(table.refilled(origins.len(), fill, |row| emission.complete(row)));
        if self.layout.membership.logit().is_some() {
            let values;
            (patterns, values) = patterns
                .split_by(&covariates.select(origins).lines.slice_axis(Axis(0), (1..).into()).t());
            patterns.covariates = Covariates::new(&values, None)?;
        }
        let counts = patterns.count(row_counts, emission.items());
        Ok(Self { patterns: Arc::new(patterns), counts, ..self.clone() })
    }
}

/// Subjects who share all that the model takes as given, and the rows that they could give.
struct Stratum {
    /// One of their patterns.
    example: usize,
    subjects: f64,
    /// Of each item that they answer.
    levels: Vec<Option<usize>>,
    /// Their outcomes among those of all strata.
    rows: Range<usize>,
}

/// Sets the answers that have `levels` to the digits of `number`.
pub(super) fn write_digits(mut number: usize, levels: &[Option<usize>], row: &mut [f64]) {
    for (cell, levels) in
        row.iter_mut().zip(levels).filter_map(|(cell, levels)| Some((cell, (*levels)?)))
    {
        (*cell, number) = ((number % levels) as f64, number / levels);
    }
}
