//! Drawing data from a mixture.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ndarray::{ArrayRef2, Axis};
use rand::Rng;

use super::gaps::Gaps;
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
    let (membership, memory) = (&params.layout.membership, &mut Vec::new());
    for tile in tiles(0..rows, 1024) {
        let priors = membership.priors(params.membership(), covariates, tile.clone(), memory);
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
    /// That of new answers drawn from `params`, in which every subject keeps its covariates and its
    /// trials, and its gaps too unless they follow the answers. Those are `learnt` once.
    pub(super) fn simulate_alike(
        &self,
        params: &Parameters,
        learnt: &OnceLock<Option<Gaps>>,
        rng: &mut Generator,
    ) -> Result<Self> {
        self.counts.require_plain("simulating the table")?;
        self.counts.of_rows.iter().try_for_each(|counts| require_whole(counts))?;
        require_drawable("the total count", self.counts.sample_size as u64)?;
        let cells = self.patterns.len().saturating_mul(self.layout.emission.items());
        require_at_most("the number of simulated cells", cells, limits::STORED_NUMBERS)?;
        let gaps = learnt.get_or_init(|| Gaps::learn(self)).as_ref();
        match self.few_outcomes(gaps) {
            Some(strata) => self.draw_counts(params, &strata, gaps, rng),
            None => self.draw_subjects(params, gaps, rng),
        }
    }

    fn draw_subjects(
        &self,
        params: &Parameters,
        gaps: Option<&Gaps>,
        rng: &mut Generator,
    ) -> Result<Self> {
        let (Patterns { table, covariates, .. }, emission) =
            (&*self.patterns, &self.layout.emission);
        let cells = self.counts.sample_size * emission.items().max(8) as f64;
        require_at_most("the number of simulated cells", cells as usize, limits::STORED_NUMBERS)?;
        let (mut origins, mut classes, mut real) = (Vec::new(), Vec::new(), Vec::new());
        let frequency = |pattern: usize| self.counts.frequencies[pattern] as usize;
        for_each_class(params, (covariates, table.patterns()), frequency, rng, |pattern, class| {
            origins.push(pattern);
            classes.push(class);
        });
        let draw = |subject: usize, row: &mut [f64]| {
            let class = params.class(classes[subject]);
            let Some(gaps) = gaps else { return emission.draw(&class, row, rng) };
            row[..].clone_into(&mut real);
            gaps.items().for_each(|item| row[item] = 0.0);
            emission.draw(&class, row, rng);
            gaps.open(self, (origins[subject], &real), row, rng);
        };
        self.with_answers(&origins, draw, None)
    }

    /// The rows that `choose` makes of one, given each item's number, its cell and all its answers,
    /// if those can be listed.
    pub(super) fn outcomes(
        &self,
        origin: usize,
        choose: impl Fn(usize, f64, Range<i64>) -> Range<i64>,
    ) -> Option<Outcomes> {
        let row = self.patterns.table.row(origin);
        let trials = self.layout.emission.trials(&row)? as i64;
        let of_item = |(item, categories): (usize, usize)| {
            choose(item, row[item], 0..trials * (categories as i64 - 1) + 1)
        };
        Some(Outcomes {
            origin,
            answers: self.categories().into_iter().enumerate().map(of_item).collect(),
        })
    }

    /// For each set of subjects who share all that is taken as given, their number and every row
    /// that they could give, if they are several times as many as those.
    fn few_outcomes(&self, gaps: Option<&Gaps>) -> Option<Vec<(u64, Outcomes)>> {
        let (table, mut room) =
            (&self.patterns.table, (self.counts.sample_size / 4.0).min(1e6) as usize);
        self.layout.emission.trials(&table.row(0)).filter(|_| table.patterns() <= room)?;
        let Strata { groups, totals } =
            gaps.map_or_else(|| Strata::new(self), |_| Strata::across_gaps(self));
        let choose = |item: usize, cell: f64, answers: Range<i64>| match gaps {
            Some(gaps) if gaps.items().any(|other| other == item) => GAP..answers.end,
            _ if cell.is_nan() && gaps.is_none() => GAP..0,
            _ => answers,
        };
        let stratum = |(&example, subjects): (&u32, f64)| {
            let outcomes = self.outcomes(example as usize, choose)?;
            room = room.checked_sub(outcomes.len())?;
            Some((subjects as u64, outcomes))
        };
        groups
            .examples
            .iter()
            .zip(totals)
            .filter(|(_, subjects)| *subjects > 0.0)
            .map(stratum)
            .collect()
    }

    /// Shares out each stratum's subjects among its outcomes, in time that does not grow with them.
    fn draw_counts(
        &self,
        params: &Parameters,
        strata: &[(u64, Outcomes)],
        gaps: Option<&Gaps>,
        rng: &mut Generator,
    ) -> Result<Self> {
        let all = self.with_outcomes(&Outcomes::list(strata.iter().map(|it| &it.1)), None)?;
        let mut densities = all.patterns.for_rows(&all.pass(params).densities()).into_iter();
        let (mut seen, mut counts) = (Vec::new(), Vec::new());
        for (subjects, outcomes) in strata {
            let mut row = vec![0.0; outcomes.answers.len()];
            let chance = |(number, density): (usize, f64)| {
                outcomes.write(number, &mut row);
                density.exp() * gaps.map_or(1.0, |gaps| gaps.chance(self, outcomes.origin, &row))
            };
            let chances: Vec<f64> = (0..outcomes.len()).zip(&mut densities).map(chance).collect();
            multinomial(*subjects, &chances, rng, |number, count| {
                if count > 0 {
                    seen.push((outcomes, number));
                    counts.push(count as f64);
                }
            });
        }
        self.with_outcomes(&seen, Some(Arc::new(counts)))
    }

    /// A table with a row for each of these numbered outcomes.
    pub(super) fn with_outcomes(
        &self,
        rows: &[(&Outcomes, usize)],
        counts: Option<Arc<Vec<f64>>>,
    ) -> Result<Self> {
        let origins: Vec<usize> = rows.iter().map(|(outcomes, _)| outcomes.origin).collect();
        self.with_answers(&origins, |at, row| rows[at].0.write(rows[at].1, row), counts)
    }

    /// A table with a row like each pattern of `origins`, whose answers `answer` replaces.
    fn with_answers(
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
            let given;
            (patterns, given) = patterns.split_by(&covariates.given.select(Axis(0), origins));
            patterns.covariates = Covariates::new(&given, self.layout.membership.basis())?;
            patterns.covariates.given = given;
        }
        let counts = patterns.count(row_counts, emission.items());
        Ok(Self { patterns: Arc::new(patterns), counts, skipped: Arc::default(), ..self.clone() })
    }
}

/// The answer that stands for none.
const GAP: i64 = -1;

/// The rows that differ from pattern `origin` only in having any of these answers to each item.
pub(super) struct Outcomes {
    pub(super) origin: usize,
    answers: Vec<Range<i64>>,
}

impl Outcomes {
    pub(super) fn len(&self) -> usize {
        self.answers.iter().fold(1, |ways, own| own.size_hint().0.saturating_mul(ways))
    }

    pub(super) fn list<'a>(all: impl Iterator<Item = &'a Self>) -> Vec<(&'a Self, usize)> {
        all.flat_map(|it| (0..it.len()).map(move |number| (it, number))).collect()
    }

    /// Sets the answers to the digits of `number`.
    fn write(&self, number: usize, row: &mut [f64]) {
        let mut rest = number as i64;
        for (cell, Range { start, end }) in row.iter_mut().zip(&self.answers) {
            let answer = start + rest % (end - start);
            *cell = if answer == GAP { f64::NAN } else { answer as f64 };
            rest /= end - start;
        }
    }
}
