//! A product of emissions as an emission: log densities and slopes add up over its parts.

use std::any::Any;
use std::ops::Range;

use ndarray::{ArrayRef2, ArrayView2, Axis, aview1};
use rand::RngExt;

use super::parts::{Part, Product, Variable};
use super::stretches::{directions, gather, scatter};
use crate::data::labels::invalid_column;
use crate::emission::contract::{Data, Emission, Label, Scorer};
use crate::error::{Result, require_size};
use crate::{Direction, Generator, Space};

impl Part {
    fn names<'a>(&self, all: &'a [String]) -> &'a [String] {
        all.get(self.items.clone()).unwrap_or_default()
    }

    fn lines<'a>(&self, cells: ArrayView2<'a, f64>) -> ArrayView2<'a, f64> {
        cells.slice_axis_move(Axis(0), self.cells.clone().into())
    }

    fn data<'a>(&self, all: &Data<'a>) -> Data<'a> {
        Data {
            first: all.first + self.cells.start,
            one_class: all.one_class.get(self.numbers.clone()).unwrap_or_default(),
            totals: all.totals.get(self.sums.clone()).unwrap_or_default(),
            ..*all
        }
    }

    /// Lets `change` work on its cells, and keeps the copy of its answers in step.
    fn change(&self, row: &mut [f64], change: impl FnOnce(&mut [f64])) {
        row.copy_within(self.items.clone(), self.cells.start);
        change(&mut row[self.cells.clone()]);
        row.copy_within(self.cells.start..self.cells.start + self.items.len(), self.items.start);
    }
}

impl Product {
    /// The probability of each category of an item that `row` lacks, in one class, given the rest.
    pub(crate) fn chances(&self, numbers: &[f64], row: &[f64], item: usize) -> Vec<f64> {
        let part = self.part_of(item);
        let Some((conditional, children)) = part.conditional() else {
            return numbers[self.simplex_of(item)].to_vec();
        };
        let (numbers, mut cells) =
            (&numbers[part.numbers.clone()], row[part.cells.clone()].to_vec());
        cells[..part.items.len()].copy_from_slice(&row[part.items.clone()]);
        let levels = conditional.chances(numbers, aview1(&cells).insert_axis(Axis(1)));
        let Some(child) = (item - part.items.start).checked_sub(1) else {
            return levels.into_iter().collect();
        };
        let share = |at: usize| {
            levels
                .iter()
                .zip(0..)
                .map(|(chance, level)| chance * numbers[conditional.at_level(level)][at])
                .sum()
        };
        children.simplex_of(child).map(share).collect()
    }
}

impl Emission for Product {
    fn items(&self) -> usize {
        self.variables.len()
    }

    fn numbers(&self) -> usize {
        self.parts.last().map_or(0, |part| part.numbers.end)
    }

    fn sums(&self) -> usize {
        self.parts.last().map_or(0, |part| part.sums.end)
    }

    fn space(&self) -> Space {
        self.parts.iter().fold(Space::new(), |space, part| space.repeat(1, part.emission.space()))
    }

    fn simplexes(&self) -> &[Range<usize>] {
        &self.simplexes
    }

    fn label(&self, number: usize, class: usize, names: &[String]) -> Label {
        let part = &self.parts[self.parts.partition_point(|part| part.numbers.end <= number)];
        part.emission.label(number - part.numbers.start, class, part.names(names))
    }

    fn accepts(&self, other: &dyn Emission) -> Result<()> {
        let theirs = (other as &dyn Any).downcast_ref::<Self>().map_or(&[][..], |it| &it.variables);
        require_size("the number of columns in the parameters", theirs.len(), self.items())?;
        let differ = |(a, b): &(&Variable, &Variable)| {
            (&a.name, a.kind, &a.labels, a.is_correlated, a.is_dependent)
                != (&b.name, b.kind, &b.labels, b.is_correlated, b.is_dependent)
        };
        self.variables.iter().zip(theirs).find(differ).map_or(Ok(()), |(ours, _)| {
            let problem = "has another place, kind, block or list of labels in the parameters";
            Err(invalid_column(&ours.name, None, problem))
        })
    }

    fn validate(&self, numbers: &[f64], class: usize) -> Result<()> {
        self.parts.iter().try_for_each(|part| {
            part.emission.validate(&numbers[part.numbers.clone()], class).map_err(|error| {
                let name = &self.variables[part.items.start].name;
                invalid_column(name, None, format!("has unusable parameters: {error}"))
            })
        })
    }

    fn one_class(&self, data: &Data<'_>, names: &[String]) -> Result<Vec<f64>> {
        let own = |part: &Part| part.emission.one_class(&part.data(data), part.names(names));
        Ok(self.parts.iter().map(own).collect::<Result<Vec<_>>>()?.concat())
    }

    fn require_rows(&self, rows: usize, classes: usize) -> Result<()> {
        self.parts.iter().try_for_each(|part| part.emission.require_rows(rows, classes))
    }

    fn is_continuous(&self) -> bool {
        self.parts.iter().any(|part| part.emission.is_continuous())
    }

    fn distance(&self, one: &[f64], other: &[f64]) -> f64 {
        let own = |Part { emission, numbers, .. }: &Part| {
            emission.distance(&one[numbers.clone()], &other[numbers.clone()])
        };
        self.parts.iter().map(own).sum()
    }

    fn spuriousness(&self, numbers: &[f64], sizes: &[f64]) -> f64 {
        let own = |part: &Part| {
            part.emission.spuriousness(&gather(numbers, self.numbers(), &part.numbers), sizes)
        };
        self.parts.iter().map(own).sum()
    }

    fn scorer(&self, numbers: &[f64]) -> Box<dyn Scorer + '_> {
        let own = |part: &Part| gather(numbers, self.numbers(), &part.numbers);
        let scorers = self.parts.iter().map(|part| part.emission.scorer(&own(part))).collect();
        Box::new(Scorers { product: self, scorers, sums: Vec::new() })
    }

    fn stand_in_for_unseen(
        &self,
        data: &Data<'_>,
        sizes: &[f64],
        numbers: &[f64],
        sums: &mut [f64],
    ) {
        for part in self.parts.iter().filter(|part| part.emission.is_continuous()) {
            let numbers = gather(numbers, self.numbers(), &part.numbers);
            let mut own = gather(sums, self.sums(), &part.sums);
            part.emission.stand_in_for_unseen(&part.data(data), sizes, &numbers, &mut own);
            scatter(&own, sums, self.sums(), &part.sums);
        }
    }

    fn maximise(
        &self,
        sums: &[f64],
        pseudo_count: f64,
        names: &[String],
        numbers: &mut [f64],
    ) -> Result<()> {
        for part in &self.parts {
            let mut own = gather(numbers, self.numbers(), &part.numbers);
            let sums = gather(sums, self.sums(), &part.sums);
            part.emission.maximise(&sums, pseudo_count, part.names(names), &mut own)?;
            scatter(&own, numbers, self.numbers(), &part.numbers);
        }
        Ok(())
    }

    fn rounding(&self, data: &Data<'_>) -> f64 {
        self.parts.iter().map(|part| part.emission.rounding(&part.data(data))).sum()
    }

    /// The parts' starts know nothing of each other's classes, and may pull against each other. So
    /// one part leads, with some of the others, and the rest begin the same in every class.
    fn start(&self, data: &Data<'_>, classes: usize, rng: &mut Generator) -> Vec<f64> {
        let (leader, zeal) = (self.part_of(rng.random_range(0..self.items())), rng.random());
        let mut numbers = vec![0.0; classes * self.numbers()];
        for part in &self.parts {
            let (data, emission) = (part.data(data), &part.emission);
            let mut pooled = data.one_class.to_vec();
            let follows = part.items != leader.items
                && !rng.random_bool(zeal)
                && emission.maximise(data.totals, 0.0, &[], &mut pooled).is_ok();
            let own =
                if follows { pooled.repeat(classes) } else { emission.start(&data, classes, rng) };
            scatter(&own, &mut numbers, self.numbers(), &part.numbers);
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
        for part in &self.parts {
            let (places, along) = directions(along, &part.numbers);
            let (numbers, mut own) =
                (&numbers[part.numbers.clone()], slopes.slice_axis_mut(Axis(0), places));
            part.emission.slopes(numbers, part.lines(cells), &along, &mut own);
        }
    }

    /// Across parts, f'' / f is the product of the slopes already.
    fn bend(
        &self,
        numbers: &[f64],
        cells: ArrayView2<'_, f64>,
        shares: &[f64],
        along: &[Direction],
        products: &mut ArrayRef2<f64>,
    ) {
        for part in &self.parts {
            let (places, along) = directions(along, &part.numbers);
            let (numbers, mut own) =
                (&numbers[part.numbers.clone()], products.slice_each_axis_mut(|_| places));
            part.emission.bend(numbers, part.lines(cells), shares, &along, &mut own);
        }
    }

    fn draw(&self, numbers: &[f64], row: &mut [f64], rng: &mut Generator) {
        for part in &self.parts {
            part.change(row, |own| part.emission.draw(&numbers[part.numbers.clone()], own, rng));
        }
    }

    fn impute(&self, numbers: &[f64], row: &mut [f64], variances: &mut [f64]) {
        for part in &self.parts {
            let (numbers, variances) =
                (&numbers[part.numbers.clone()], &mut variances[part.items.clone()]);
            part.change(row, |own| part.emission.impute(numbers, own, variances));
        }
    }

    fn complete(&self, row: &mut [f64]) {
        for part in self.parts.iter().filter(|part| part.cells != part.items) {
            part.change(row, |own| part.emission.complete(own));
        }
    }

    fn trials(&self, row: &[f64]) -> Option<f64> {
        if self.variables.iter().all(Variable::is_discrete) {
            return Some(1.0);
        }
        let [only] = &self.parts[..] else { return None };
        only.emission.trials(row.get(only.cells.clone()).unwrap_or_default())
    }
}

struct Scorers<'a> {
    product: &'a Product,
    scorers: Vec<Box<dyn Scorer + 'a>>,
    /// One part's sums of one tile.
    sums: Vec<f64>,
}

impl Scorer for Scorers<'_> {
    fn add_log_density(&mut self, cells: ArrayView2<'_, f64>, scores: &mut [f64]) {
        for (scorer, part) in self.scorers.iter_mut().zip(&self.product.parts) {
            scorer.add_log_density(part.lines(cells), scores);
        }
    }

    fn accumulate(&mut self, cells: ArrayView2<'_, f64>, shares: &[f64], sums: &mut [f64]) {
        let each = self.product.sums();
        for (scorer, part) in self.scorers.iter_mut().zip(&self.product.parts) {
            self.sums.clear();
            for class in sums.chunks_exact(each) {
                self.sums.extend_from_slice(&class[part.sums.clone()]);
            }
            scorer.accumulate(part.lines(cells), shares, &mut self.sums);
            scatter(&self.sums, sums, each, &part.sums);
        }
    }
}
