//! A discrete item, and others that have their own parameters at each of its levels.
//!
//! Within a class this is a small mixture, Σₐ pₐ fₐ, whose component is seen unless the item is
//! missing. So the dependent items' emission is given each level of each class as a class.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use ndarray::{Array2, ArrayRef2, ArrayView2, Axis, Slice, aview1};

use super::blend::blend;
use super::stretches::{directions, gather, scatter};
use crate::emission::contract::{Data, Emission, Label, Scorer, line, name_or_number};
use crate::emission::discrete::items::Items;
use crate::numeric::random::choose;
use crate::numeric::vector::{multiply, softmax};
use crate::{Direction, Generator, Result, Space};

/// A class has the parent's probabilities, and then the children's numbers level after level. Its
/// sums lie likewise. A row holds the parent's level, and then the children's cells.
#[derive(Debug)]
pub(crate) struct Conditional {
    pub(crate) parent: Items,
    pub(crate) children: Arc<dyn Emission>,
    simplexes: Vec<Range<usize>>,
}

fn rest<T>(all: &[T]) -> &[T] {
    all.get(1..).unwrap_or_default()
}

fn lines_of_children(cells: ArrayView2<'_, f64>) -> ArrayView2<'_, f64> {
    cells.slice_axis_move(Axis(0), (1..).into())
}

impl Conditional {
    pub(super) fn new(parent: Items, children: Arc<dyn Emission>) -> Self {
        let mut new = Self { simplexes: parent.ranges.clone(), parent, children };
        for level in 0..new.levels() {
            let (first, own) = (new.at_level(level).start, new.children.simplexes().iter());
            new.simplexes.extend(own.map(|own| first + own.start..first + own.end));
        }
        new
    }

    pub(crate) fn levels(&self) -> usize {
        self.parent.numbers()
    }

    /// The children's numbers at a level, among a class's.
    pub(crate) fn at_level(&self, level: usize) -> Range<usize> {
        let first = self.levels() + level * self.children.numbers();
        first..first + self.children.numbers()
    }

    /// The parent's and the children's stretches of each class's `each` numbers or sums.
    fn split(&self, all: &[f64], each: usize) -> [Vec<f64>; 2] {
        [0..self.levels(), self.levels()..each].map(|own| gather(all, each, &own))
    }

    fn join(&self, [parent, children]: [&[f64]; 2], all: &mut [f64], each: usize) {
        scatter(parent, all, each, &(0..self.levels()));
        scatter(children, all, each, &(self.levels()..each));
    }

    /// Lets `work` see the children's data, with the levels pooled.
    fn pooled<T>(&self, data: &Data<'_>, work: impl FnOnce(&Data<'_>) -> T) -> T {
        let shape = (self.levels(), self.children.sums());
        let totals = ArrayView2::from_shape(shape, &data.totals[self.levels()..]);
        let totals = totals.expect("each level has its sums").sum_axis(Axis(0)).to_vec();
        let one_class = &data.one_class[self.at_level(0)];
        work(&Data { first: data.first + 1, one_class, totals: &totals, ..*data })
    }

    fn branches(&self, numbers: &[f64]) -> Branches<'_> {
        let [shares, children] = self.split(numbers, self.numbers());
        let (logs, children) =
            (shares.iter().map(|p| p.ln()).collect(), self.children.scorer(&children));
        Branches { family: self, logs, children, chances: Vec::new() }
    }

    /// The probability of each level given each row, in one class: a line a level.
    pub(super) fn chances(&self, numbers: &[f64], cells: ArrayView2<'_, f64>) -> Array2<f64> {
        let mut branches = self.branches(numbers);
        branches.add_log_density(cells, &mut vec![0.0; cells.ncols()]);
        Array2::from_shape_vec((self.levels(), cells.ncols()), branches.chances).expect("one class")
    }

    /// A level's places among `along`, its directions, and the slopes of its children's log density.
    fn slopes_at(
        &self,
        level: usize,
        numbers: &[f64],
        cells: ArrayView2<'_, f64>,
        along: &[Direction],
    ) -> (Slice, Vec<Direction>, Array2<f64>) {
        let (places, along) = directions(along, &self.at_level(level));
        let (numbers, mut slopes) =
            (&numbers[self.at_level(level)], Array2::zeros((along.len(), cells.ncols())));
        self.children.slopes(numbers, lines_of_children(cells), &along, &mut slopes);
        (places, along, slopes)
    }

    /// The parent's places among `along`, and the slope along each of each level's log probability.
    fn levers(&self, numbers: &[f64], along: &[Direction]) -> (Slice, Array2<f64>) {
        let (places, along) = directions(along, &(0..self.levels()));
        let mut levers = Array2::zeros((along.len(), self.levels()));
        for (place, along) in along.iter().enumerate() {
            along.moves().for_each(|(level, sign)| levers[[place, level]] = sign / numbers[level]);
        }
        (places, levers)
    }
}

impl Emission for Conditional {
    fn items(&self) -> usize {
        1 + self.children.items()
    }

    fn numbers(&self) -> usize {
        self.levels() * (1 + self.children.numbers())
    }

    fn sums(&self) -> usize {
        self.levels() * (1 + self.children.sums())
    }

    fn space(&self) -> Space {
        self.parent.space().repeat(self.levels(), self.children.space())
    }

    fn simplexes(&self) -> &[Range<usize>] {
        &self.simplexes
    }

    fn label(&self, number: usize, class: usize, names: &[String]) -> Label {
        let Some(at) = number.checked_sub(self.levels()) else {
            return self.parent.label(number, class, names);
        };
        let (each, parent) = (self.children.numbers(), name_or_number(names, 0, "item", 0));
        let own = self.children.label(at % each, class, rest(names));
        let given =
            |text: String| format!("{text} given {parent} = {}", self.parent.text(0, at / each));
        Label { name: given(own.name), heading: own.heading.map(given), ..own }
    }

    /// The product that it is a part of compares the columns.
    fn accepts(&self, _other: &dyn Emission) -> Result<()> {
        Ok(())
    }

    fn validate(&self, numbers: &[f64], class: usize) -> Result<()> {
        (0..self.levels())
            .try_for_each(|level| self.children.validate(&numbers[self.at_level(level)], class))
    }

    fn one_class(&self, data: &Data<'_>, names: &[String]) -> Result<Vec<f64>> {
        let children = self.children.one_class(
            &Data { first: data.first + 1, one_class: &[], totals: &[], ..*data },
            rest(names),
        )?;
        Ok([self.parent.one_class(data, names)?, children.repeat(self.levels())].concat())
    }

    fn require_rows(&self, rows: usize, classes: usize) -> Result<()> {
        self.children.require_rows(rows, classes * self.levels())
    }

    fn is_continuous(&self) -> bool {
        self.children.is_continuous()
    }

    fn distance(&self, one: &[f64], other: &[f64]) -> f64 {
        let of_level = |level: usize| {
            let own =
                self.children.distance(&one[self.at_level(level)], &other[self.at_level(level)]);
            (one[level].sqrt() - other[level].sqrt()).powi(2)
                + (one[level] * other[level]).sqrt() * own
        };
        (0..self.levels()).map(of_level).sum()
    }

    fn spuriousness(&self, numbers: &[f64], sizes: &[f64]) -> f64 {
        let [mut shares, children] = self.split(numbers, self.numbers());
        shares.iter_mut().enumerate().for_each(|(at, share)| *share *= sizes[at / self.levels()]);
        self.children.spuriousness(&children, &shares)
    }

    fn scorer(&self, numbers: &[f64]) -> Box<dyn Scorer + '_> {
        Box::new(self.branches(numbers))
    }

    /// Each level is measured against its whole class.
    fn stand_in_for_unseen(
        &self,
        data: &Data<'_>,
        sizes: &[f64],
        numbers: &[f64],
        sums: &mut [f64],
    ) {
        let sizes = Vec::from_iter(sizes.iter().flat_map(|&size| vec![size; self.levels()]));
        let ([_, numbers], [counts, mut own]) =
            (self.split(numbers, self.numbers()), self.split(sums, self.sums()));
        self.pooled(data, |data| {
            self.children.stand_in_for_unseen(data, &sizes, &numbers, &mut own)
        });
        self.join([&counts, &own], sums, self.sums());
    }

    fn maximise(
        &self,
        sums: &[f64],
        pseudo_count: f64,
        names: &[String],
        numbers: &mut [f64],
    ) -> Result<()> {
        let ([mut shares, mut children], [counts, sums]) =
            (self.split(numbers, self.numbers()), self.split(sums, self.sums()));
        self.parent.maximise(&counts, pseudo_count, names, &mut shares)?;
        self.children.maximise(&sums, pseudo_count, rest(names), &mut children)?;
        self.join([&shares, &children], numbers, self.numbers());
        Ok(())
    }

    fn rounding(&self, data: &Data<'_>) -> f64 {
        4.0 * f64::EPSILON * data.total_weight
            + self.pooled(data, |data| self.children.rounding(data))
    }

    /// The children begin independent of their parent.
    fn start(&self, data: &Data<'_>, classes: usize, rng: &mut Generator) -> Vec<f64> {
        let shares = self.parent.start(data, classes, rng);
        let children = self.pooled(data, |data| self.children.start(data, classes, rng));
        let classes = shares.chunks(self.levels()).zip(children.chunks(self.children.numbers()));
        classes.flat_map(|(shares, own)| [shares, &own.repeat(self.levels())].concat()).collect()
    }

    fn slopes(
        &self,
        numbers: &[f64],
        cells: ArrayView2<'_, f64>,
        along: &[Direction],
        slopes: &mut ArrayRef2<f64>,
    ) {
        let (chances, (places, levers)) =
            (self.chances(numbers, cells), self.levers(numbers, along));
        slopes.slice_axis_mut(Axis(0), places).assign(&levers.dot(&chances));
        for (level, chances) in chances.rows().into_iter().enumerate() {
            let (places, _, own) = self.slopes_at(level, numbers, cells, along);
            slopes.slice_axis_mut(Axis(0), places).assign(&(own * chances));
        }
    }

    /// The density is linear in the parent's probabilities, and no term holds two levels' children.
    fn bend(
        &self,
        numbers: &[f64],
        cells: ArrayView2<'_, f64>,
        shares: &[f64],
        along: &[Direction],
        products: &mut ArrayRef2<f64>,
    ) {
        let (chances, (parents, levers)) =
            (self.chances(numbers, cells), self.levers(numbers, along));
        let of_parent = levers.dot(&chances);
        products.slice_each_axis_mut(|_| parents).fill(0.0);
        for (level, chances) in chances.rows().into_iter().enumerate() {
            let (places, along, slopes) = self.slopes_at(level, numbers, cells, along);
            let (shares, mut rows) =
                (&aview1(shares) * &chances, products.slice_axis_mut(Axis(0), places));
            let (weighted, gaps) = (&slopes * &shares, &levers.column(level) - &of_parent.t());
            rows.slice_axis_mut(Axis(1), parents).scaled_add(1.0, &weighted.dot(&gaps));
            rows.slice_axis_mut(Axis(1), (levers.nrows() as isize..places.start).into()).fill(0.0);
            let mut own = rows.slice_axis_mut(Axis(1), places);
            own += &(weighted * (1.0 - &chances)).dot(&slopes.t());
            let numbers = &numbers[self.at_level(level)];
            self.children.bend(
                numbers,
                lines_of_children(cells),
                &shares.to_vec(),
                &along,
                &mut own,
            );
        }
    }

    fn draw(&self, numbers: &[f64], row: &mut [f64], rng: &mut Generator) {
        let level = choose(&numbers[..self.levels()], 1.0, rng);
        row[0] = if row[0].is_nan() { f64::NAN } else { level as f64 };
        self.children.draw(&numbers[self.at_level(level)], &mut row[1..], rng);
    }

    fn impute(&self, numbers: &[f64], row: &mut [f64], variances: &mut [f64]) {
        let chances = self.chances(numbers, aview1(row).insert_axis(Axis(1)));
        blend(&chances, (row, variances), |level, row, variances| {
            row[0] = level as f64;
            self.children.impute(
                &numbers[self.at_level(level)],
                &mut row[1..],
                &mut variances[1..],
            );
        });
    }

    fn complete(&self, row: &mut [f64]) {
        self.children.complete(&mut row[1..]);
    }
}

struct Branches<'a> {
    family: &'a Conditional,
    /// Of each level's probability in each class.
    logs: Vec<f64>,
    children: Box<dyn Scorer + 'a>,
    /// Of each level in each class, given each row that was just scored.
    chances: Vec<f64>,
}

impl Scorer for Branches<'_> {
    fn add_log_density(&mut self, cells: ArrayView2<'_, f64>, scores: &mut [f64]) {
        let (levels, rows) = (self.family.levels(), cells.ncols());
        self.chances.clear();
        for (at, &log) in self.logs.iter().enumerate() {
            let own = (at % levels) as f64;
            let term =
                |&seen: &f64| if seen == own || seen.is_nan() { log } else { f64::NEG_INFINITY };
            self.chances.extend(line(cells, 0).iter().map(term));
        }
        self.children.add_log_density(lines_of_children(cells), &mut self.chances);
        let mut memory = vec![0.0; 2 * rows];
        let (densities, scratch) = memory.split_at_mut(rows);
        for (chances, scores) in
            self.chances.chunks_exact_mut(levels * rows).zip(scores.chunks_exact_mut(rows))
        {
            dispatch!(Level::new(), simd => softmax(simd, chances, densities, scratch));
            scores.iter_mut().zip(&*densities).for_each(|(score, density)| *score += density);
        }
    }

    fn accumulate(&mut self, cells: ArrayView2<'_, f64>, shares: &[f64], sums: &mut [f64]) {
        let (family, rows) = (self.family, cells.ncols());
        let [mut counts, mut children] = family.split(sums, family.sums());
        for (at, (own, count)) in self.chances.chunks_exact_mut(rows).zip(&mut counts).enumerate() {
            multiply(own, &shares[at / family.levels() * rows..][..rows]);
            *count += aview1(own).sum();
        }
        self.children.accumulate(lines_of_children(cells), &self.chances, &mut children);
        family.join([&counts, &children], sums, family.sums());
    }
}
