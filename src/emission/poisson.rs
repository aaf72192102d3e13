//! Counts of events.

use std::any::Any;
use std::ops::Range;

use ndarray::{ArrayRef2, ArrayView2};
use rand::RngExt;
use rand_distr::{Distribution, Poisson};

use super::answered::require_answers;
use super::contract::{Data, Emission, Label, Scorer, line, name_or_number};
use super::linear::{MANY, add_constants, add_term, add_total, rows_of_many};
use crate::error::{Error, Result, require, require_size};
use crate::numeric::random::choose;
use crate::numeric::special::{ln_poisson_at_mean, poisson_shortfall};
use crate::{Direction, Generator, Space};

/// A class has a rate for each column. A row holds its counts, its exposure, and the part of its
/// log density that no class changes. The sums are each column's events and exposure.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rates {
    pub(crate) columns: usize,
    /// If rows have exposures, a usual one, which frees distances from their unit.
    pub(crate) exposure: Option<f64>,
}

impl Rates {
    pub(crate) fn new(columns: usize, exposures: &[f64]) -> Self {
        let mut known: Vec<f64> = exposures.iter().copied().filter(|&size| size > 0.0).collect();
        let middle = known.len() / 2;
        let median = || *known.select_nth_unstable_by(middle, f64::total_cmp).1;
        Self { columns, exposure: exposures.iter().any(|&size| size > 0.0).then(median) }
    }

    pub(crate) fn with_exposure(columns: usize, exposure: Option<f64>) -> Result<Self> {
        let usual = exposure.unwrap_or(1.0);
        require(
            (1e-100..=1e100).contains(&usual),
            "the usual exposure",
            usual,
            "from 1e-100 to 1e100",
        )?;
        Ok(Self { columns, exposure })
    }

    pub(crate) fn width(self) -> usize {
        self.columns + 2
    }

    /// A row's cell in `column`, before it is completed. With no exposure a count says nothing.
    /// An unknown exposure, beside a missing count, is taken to be a usual one.
    #[inline]
    pub(crate) fn cell(self, column: usize, count: impl Fn() -> f64, exposure: f64) -> f64 {
        match column.checked_sub(self.columns) {
            None if exposure == 0.0 => f64::NAN,
            None => count(),
            Some(0) if exposure.is_nan() => self.exposure.unwrap_or(1.0),
            Some(0) => exposure,
            Some(_) => 0.0,
        }
    }

    fn lines<'a>(self, cells: ArrayView2<'a, f64>, column: usize) -> [&'a [f64]; 2] {
        [line(cells, column), line(cells, self.columns)]
    }
}

#[inline(always)]
fn events(count: f64, _exposure: f64) -> f64 {
    if count > 0.0 { count } else { 0.0 }
}

#[inline(always)]
fn time_observed(count: f64, exposure: f64) -> f64 {
    if count >= 0.0 { exposure } else { 0.0 }
}

impl Emission for Rates {
    fn items(&self) -> usize {
        self.columns
    }

    fn numbers(&self) -> usize {
        self.columns
    }

    fn sums(&self) -> usize {
        2 * self.columns
    }

    fn space(&self) -> Space {
        Space::new().non_negative(self.columns)
    }

    fn simplexes(&self) -> &[Range<usize>] {
        &[]
    }

    fn label(&self, number: usize, class: usize, names: &[String]) -> Label {
        let name = format!("rate of {} in class {class}", name_or_number(names, number, "item", 0));
        let heading = format!("Rate of {}", name_or_number(names, number, "item", 1));
        Label { name, heading: Some(heading), is_proportion: false }
    }

    fn accepts(&self, other: &dyn Emission) -> Result<()> {
        let columns = (other as &dyn Any).downcast_ref::<Self>().map_or(0, Self::items);
        require_size("the number of items in the parameters", columns, self.columns)
    }

    fn validate(&self, numbers: &[f64], class: usize) -> Result<()> {
        let Some(item) = numbers.iter().position(|rate| !(0.0..=1e150).contains(rate)) else {
            return Ok(());
        };
        let place = format!("the rate of class {class}, item {item}");
        Err(Error::invalid(place, numbers[item], "from 0 to 1e150"))
    }

    fn one_class(&self, data: &Data<'_>, names: &[String]) -> Result<Vec<f64>> {
        require_answers(data, self.columns, names).map(|()| vec![1.0; self.columns])
    }

    fn distance(&self, one: &[f64], other: &[f64]) -> f64 {
        let gaps = one.iter().zip(other).map(|(a, b)| (a.sqrt() - b.sqrt()).powi(2));
        self.exposure.unwrap_or(1.0) * gaps.sum::<f64>()
    }

    fn scorer(&self, numbers: &[f64]) -> Box<dyn Scorer + '_> {
        let logs = numbers.iter().map(|rate| rate.ln()).collect();
        Box::new(Scoring { family: *self, rates: numbers.to_vec(), logs })
    }

    /// The prior is on probabilities. All it does here is rule no count out, by a trace of an event
    /// too faint to move the likelihood.
    fn maximise(
        &self,
        sums: &[f64],
        pseudo_count: f64,
        _: &[String],
        numbers: &mut [f64],
    ) -> Result<()> {
        let trace = 1e-10 * pseudo_count.min(1.0);
        for (rate, &[events, exposure]) in numbers.iter_mut().zip(sums.as_chunks().0) {
            if exposure >= f64::MIN_POSITIVE {
                *rate = events.max(trace * (exposure / self.exposure.unwrap_or(1.0)).min(1.0))
                    / exposure;
            }
        }
        Ok(())
    }

    fn rounding(&self, data: &Data<'_>) -> f64 {
        let of_column = |&[events, exposure]: &[f64; 2]| {
            let logs = (events / exposure).ln().abs() + self.exposure.map_or(0.0, f64::ln).abs();
            events.min(MANY * data.total_weight) * (1.0 + logs.min(500.0))
        };
        4.0 * f64::EPSILON * data.totals.as_chunks().0.iter().map(of_column).sum::<f64>()
    }

    /// With large counts a class is narrow, and one that starts far from every row stays empty. So
    /// each starts at a row's own rates, drawn towards those of all rows by about one event.
    fn start(&self, data: &Data<'_>, classes: usize, rng: &mut Generator) -> Vec<f64> {
        // The square root gives rare outcomes a fair chance of a class of their own.
        let roots: Vec<f64> = data.weights.iter().map(|weight| weight.sqrt()).collect();
        let mut rates = Vec::with_capacity(classes * self.columns);
        for _ in 0..classes {
            let row = choose(&roots, roots.iter().sum(), rng);
            for (column, [all_events, all_time]) in data.totals.as_chunks().0.iter().enumerate() {
                let [count, exposure] = [column, self.columns].map(|at| data.line(at)[row]);
                let (pooled, noise) = (all_events / all_time, rng.random_range(0.1..1.9));
                let expected = pooled * time_observed(count, exposure);
                rates.push(pooled * (events(count, exposure) + noise) / (expected + 1.0));
            }
        }
        rates
    }

    fn slopes(
        &self,
        numbers: &[f64],
        cells: ArrayView2<'_, f64>,
        along: &[Direction],
        slopes: &mut ArrayRef2<f64>,
    ) {
        for (along, slopes) in along.iter().zip(slopes.rows_mut()) {
            let ([counts, exposures], lever) =
                (self.lines(cells, along.rises), reciprocal(numbers[along.rises]));
            for ((slope, &count), &exposure) in slopes.into_iter().zip(counts).zip(exposures) {
                *slope = events(count, exposure) * lever - time_observed(count, exposure);
            }
        }
    }

    fn bend(
        &self,
        numbers: &[f64],
        cells: ArrayView2<'_, f64>,
        shares: &[f64],
        along: &[Direction],
        products: &mut ArrayRef2<f64>,
    ) {
        for (along, product) in along.iter().zip(products.diag_mut()) {
            let (mut total, lever) = ([0.0], reciprocal(numbers[along.rises]));
            add_total(self.lines(cells, along.rises), events, shares, (&mut total, 1));
            *product -= total[0] * lever * lever;
        }
    }

    fn draw(&self, numbers: &[f64], row: &mut [f64], rng: &mut Generator) {
        let exposure = row[self.columns];
        for (count, rate) in row.iter_mut().zip(numbers).filter(|(count, _)| !count.is_nan()) {
            // The constructor refuses zero, and means at which noise is below the last digit.
            let mean = rate * exposure;
            *count = Poisson::new(mean).map_or(mean, |poisson| poisson.sample(rng));
        }
    }

    fn impute(&self, numbers: &[f64], row: &mut [f64], variances: &mut [f64]) {
        for column in 0..self.columns {
            if row[column].is_nan() {
                row[column] = numbers[column] * row[self.columns];
                variances[column] = row[column];
            }
        }
    }

    fn complete(&self, row: &mut [f64]) {
        let exposure = row[self.columns];
        let constant = |&count: &f64| match count {
            _ if count > MANY => ln_poisson_at_mean(count),
            1.0.. => count * exposure.ln() - libm::lgamma(count + 1.0),
            _ => 0.0,
        };
        row[self.columns + 1] = row[..self.columns].iter().map(constant).sum();
    }
}

/// A class of rate zero has no share in a row with events, so that row's slope may be anything finite.
fn reciprocal(rate: f64) -> f64 {
    rate.max(1e-140).recip()
}

struct Scoring {
    family: Rates,
    rates: Vec<f64>,
    logs: Vec<f64>,
}

impl Scorer for Scoring {
    fn add_log_density(&mut self, cells: ArrayView2<'_, f64>, scores: &mut [f64]) {
        let (columns, rows) = (self.family.columns, cells.ncols());
        for column in 0..columns {
            let lines @ [counts, exposures] = self.family.lines(cells, column);
            let [logs, rates] =
                [&self.logs, &self.rates].map(|all| all[column..].iter().step_by(columns).copied());
            let few = |count: f64, value: f64| if count <= MANY { value } else { 0.0 };
            add_term(lines, |count, _| few(count, count), logs, scores);
            add_term(lines, few, rates.clone().map(|rate| -rate), scores);
            for row in rows_of_many(counts) {
                for (score, rate) in scores[row..].iter_mut().step_by(rows).zip(rates.clone()) {
                    *score -= poisson_shortfall(counts[row], rate * exposures[row]);
                }
            }
        }
        add_constants(line(cells, columns + 1), scores);
    }

    fn accumulate(&mut self, cells: ArrayView2<'_, f64>, shares: &[f64], sums: &mut [f64]) {
        let stride = self.family.sums();
        for column in 0..self.family.columns {
            let lines = self.family.lines(cells, column);
            add_total(lines, events, shares, (&mut sums[2 * column..], stride));
            add_total(lines, time_observed, shares, (&mut sums[2 * column + 1..], stride));
        }
    }
}
