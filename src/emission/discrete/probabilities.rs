//! Discrete items as an emission: a class has the probability of every category.
//!
//! A binary item keeps p and 1 - p apart, because a complement can fall to 1e-25 and recover, where
//! subtraction would freeze it at zero.

use std::any::Any;
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use ndarray::{ArrayRef2, ArrayView2};
use rand_distr::{Distribution, Exp1};

use super::items::{Coding, Items};
use crate::emission::answered::require_answers;
use crate::emission::contract::{Data, Emission, Label, Scorer, line, name_or_number, share_out};
use crate::emission::linear::{add_term, add_total};
use crate::error::{Error, Result, require_size};
use crate::numeric::random::choose;
use crate::{Direction, Generator, Space};

impl Emission for Items {
    fn items(&self) -> usize {
        self.ranges.len()
    }

    fn numbers(&self) -> usize {
        self.ranges.last().map_or(0, |item| item.end)
    }

    fn sums(&self) -> usize {
        self.numbers()
    }

    fn space(&self) -> Space {
        self.ranges.iter().fold(Space::new(), |space, item| space.simplex(item.len()))
    }

    fn simplexes(&self) -> &[Range<usize>] {
        &self.ranges
    }

    fn label(&self, number: usize, class: usize, names: &[String]) -> Label {
        let item = self.item_of(number);
        let level = number - self.ranges[item].start;
        let code = self.text(item, level);
        let name =
            format!("P({} = {code} | class {class})", name_or_number(names, item, "item", 0));
        let own = name_or_number(names, item, "Item", 1);
        let heading = match self.is_binary(item) {
            true => (level == 1).then_some(own),
            false => Some(format!("{own} = {code}")),
        };
        Label { name, heading, is_proportion: true }
    }

    fn accepts(&self, other: &dyn Emission) -> Result<()> {
        require_size("the number of items in the parameters", other.items(), self.items())?;
        for (theirs, ours) in other.simplexes().iter().zip(&self.ranges) {
            let what = "the number of categories of an item in the parameters";
            require_size(what, theirs.len(), ours.len())?;
        }
        let coded = (other as &dyn Any)
            .downcast_ref::<Self>()
            .filter(|other| other.coding == Coding::Labels);
        let mut pairs = coded.into_iter().flat_map(|other| {
            (0..self.items()).map(|item| (item, other.codes(item), self.codes(item)))
        });
        let Some((item, theirs, ours)) = pairs.find(|(_, theirs, ours)| theirs != ours) else {
            return Ok(());
        };
        let reason = format!("they give item {item} the codes {theirs:?}, the data {ours:?}");
        Err(Error::unavailable("a fit from these parameters", reason))
    }

    fn one_class(&self, data: &Data<'_>, names: &[String]) -> Result<Vec<f64>> {
        require_answers(data, self.items(), names).map(|()| vec![1.0; self.numbers()])
    }

    fn scorer(&self, numbers: &[f64]) -> Box<dyn Scorer + '_> {
        Box::new(Logarithms { items: self, logs: numbers.iter().map(|share| share.ln()).collect() })
    }

    fn maximise(
        &self,
        sums: &[f64],
        pseudo_count: f64,
        _: &[String],
        numbers: &mut [f64],
    ) -> Result<()> {
        if self.coding == Coding::Binary {
            let items = numbers.as_chunks_mut::<2>().0.iter_mut().zip(sums.as_chunks::<2>().0);
            items.for_each(|(shares, counts)| share_out(shares, counts, pseudo_count));
            return Ok(());
        }
        for (shares, counts) in
            numbers.chunks_exact_mut(self.numbers()).zip(sums.chunks_exact(self.sums()))
        {
            for item in &self.ranges {
                share_out(&mut shares[item.clone()], &counts[item.clone()], pseudo_count);
            }
        }
        Ok(())
    }

    /// Each answer brings a probability that is good to about one rounding.
    fn rounding(&self, data: &Data<'_>) -> f64 {
        4.0 * f64::EPSILON * data.totals.iter().sum::<f64>()
    }

    /// Probabilities scattered about what was seen.
    fn start(&self, data: &Data<'_>, classes: usize, rng: &mut Generator) -> Vec<f64> {
        // Noise adds up over items. Left alone on a wide table, it would hand every row to one
        // class.
        let noise = (30.0 / self.items() as f64).sqrt().min(1.0);
        let mut draw =
            || 1.0 + noise * (0.001 + 0.999 * Distribution::<f64>::sample(&Exp1, rng) - 1.0);
        let mut numbers = Vec::with_capacity(classes * self.numbers());
        for item in (0..classes).flat_map(|_| &self.ranges) {
            let (seen, first) = (&data.totals[item.clone()], numbers.len());
            let floor = 0.01 * seen.iter().sum::<f64>();
            numbers.extend(seen.iter().map(|count| (count + floor) * draw()));
            let sum: f64 = numbers[first..].iter().sum();
            numbers[first..].iter_mut().for_each(|share| *share /= sum);
        }
        numbers
    }

    fn slopes(
        &self,
        numbers: &[f64],
        cells: ArrayView2<'_, f64>,
        along: &[Direction],
        slopes: &mut ArrayRef2<f64>,
    ) {
        dispatch!(Level::new(), _simd => for (along, slopes) in along.iter().zip(slopes.rows_mut()) {
            let item = self.item_of(along.rises);
            let lever = |at: usize| (at as f64 - self.ranges[item].start as f64, numbers[at].recip());
            let (up, down) = (lever(along.rises), along.falls.map_or((f64::NAN, 0.0), lever));
            let slopes = slopes.into_slice().unwrap_or_default();
            for (slope, &level) in slopes.iter_mut().zip(line(cells, item)) {
                let other = if level == down.0 { -down.1 } else { 0.0 };
                *slope = if level == up.0 { up.1 } else { other };
            }
        });
    }

    /// The density is linear in each item's probabilities.
    fn bend(
        &self,
        _: &[f64],
        _: ArrayView2<'_, f64>,
        _: &[f64],
        along: &[Direction],
        products: &mut ArrayRef2<f64>,
    ) {
        for (i, own) in along.iter().enumerate() {
            (0..=i)
                .rev()
                .take_while(|&j| along[j].falls == own.falls)
                .for_each(|j| products[[i, j]] = 0.0);
        }
    }

    fn draw(&self, numbers: &[f64], row: &mut [f64], rng: &mut Generator) {
        for (level, item) in row.iter_mut().zip(&self.ranges).filter(|(level, _)| !level.is_nan()) {
            *level = choose(&numbers[item.clone()], 1.0, rng) as f64;
        }
    }

    /// A level's mean and variance, which for a binary item are those of its answer.
    fn impute(&self, numbers: &[f64], row: &mut [f64], variances: &mut [f64]) {
        for ((level, variance), item) in row.iter_mut().zip(variances).zip(&self.ranges) {
            if level.is_nan() {
                let shares = || numbers[item.clone()].iter().zip((0..).map(f64::from));
                *level = shares().map(|(share, own)| share * own).sum();
                *variance = shares().map(|(share, own)| share * (own - *level).powi(2)).sum();
            }
        }
    }

    fn trials(&self, _row: &[f64]) -> Option<f64> {
        Some(1.0)
    }
}

/// Up to this many categories, a vector sweep for each is faster than looking up each row's.
const FEW: usize = 12;

struct Logarithms<'a> {
    items: &'a Items,
    logs: Vec<f64>,
}

fn indicator(own: usize) -> impl Fn(f64, f64) -> f64 {
    move |level, _| if level == own as f64 { 1.0 } else { 0.0 }
}

impl Scorer for Logarithms<'_> {
    fn add_log_density(&mut self, cells: ArrayView2<'_, f64>, scores: &mut [f64]) {
        let classes = self.logs.chunks_exact(self.items.numbers());
        for (item, range) in self.items.ranges.iter().enumerate() {
            let levels = line(cells, item);
            if range.len() <= FEW {
                for (own, category) in range.clone().enumerate() {
                    let logs = classes.clone().map(|logs| logs[category]);
                    add_term([levels; 2], indicator(own), logs, scores);
                }
                continue;
            }
            for (logs, scores) in classes.clone().zip(scores.chunks_exact_mut(levels.len())) {
                for (score, &level) in scores.iter_mut().zip(levels) {
                    *score += if level.is_nan() { 0.0 } else { logs[range.start + level as usize] };
                }
            }
        }
    }

    fn accumulate(&mut self, cells: ArrayView2<'_, f64>, shares: &[f64], sums: &mut [f64]) {
        let each = self.items.sums();
        for (item, range) in self.items.ranges.iter().enumerate() {
            let levels = line(cells, item);
            if range.len() <= FEW {
                for (own, category) in range.clone().enumerate() {
                    add_total([levels; 2], indicator(own), shares, (&mut sums[category..], each));
                }
                continue;
            }
            for (sums, shares) in sums.chunks_exact_mut(each).zip(shares.chunks_exact(levels.len()))
            {
                for (&share, &level) in shares.iter().zip(levels) {
                    sums[range.start + level as usize] += if level.is_nan() { 0.0 } else { share };
                }
            }
        }
    }
}
