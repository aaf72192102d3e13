//! The source for functions of means: it sums what was drawn and stores nothing.

use crate::bootstrap::source::{Cost, Member, Source, Variant};
use crate::data::distinct::Distinct;
use crate::numeric::random::{Streams, multinomial};
use crate::resample::design::{Design, Drawn};
use crate::resample::draws::counts::{FEWEST_COUNTED, draw_sum};
use crate::resample::draws::short::{GROUP, MOST_SHORT, ShortDraws, sum_each};
use crate::resample::draws::sums::{Pair, RunningSums, add, total, total_at};
use crate::resample::scheme::Plan;

pub(crate) struct Means {
    pub(crate) design: Design,
    columns: usize,
    /// For each two columns, the sums of each unit.
    planes: Vec<Vec<Pair>>,
    /// A further column, which counts the rows of each cluster.
    row_counter: Option<usize>,
    units: f64,
    totals: Vec<Pair>,
    route: Route,
    magnification: f64,
    /// How many times a unit is taken out or put in, to magnify its effect so much.
    dose: f64,
}

/// The fastest way to a resample's sums.
enum Route {
    /// Few units, and no strata.
    Short,
    /// The units that were drawn are listed, and then added.
    Listed,
    /// Each unit of a long stratum is multiplied by how often it was drawn.
    Counted,
    /// With the running sums of each plane.
    Blocks(Vec<RunningSums>),
    /// The planes hold only the few distinct rows, which occur so often.
    Distinct(Vec<f64>),
}

#[derive(Default)]
pub(crate) struct Sums {
    pairs: Vec<Pair>,
    pub(crate) rows: f64,
    means: Vec<f64>,
    drawn: Drawn,
    short: ShortDraws,
    /// For each plane, the sums of the replicates that `short` holds.
    of_group: Vec<[Pair; GROUP]>,
}

impl Sums {
    #[inline]
    pub(crate) fn mean(&self, column: usize) -> f64 {
        self.pairs.as_flattened()[column] / self.rows
    }

    /// Every column's mean, after `convert`.
    pub(crate) fn means(&mut self, convert: impl Fn(usize, f64) -> f64) -> &[f64] {
        for column in 0..self.means.len() {
            self.means[column] = convert(column, self.mean(column));
        }
        &self.means
    }
}

/// Where to find the products of each unit's denominator and of what `ratio` leaves of its
/// numerator.
pub(super) struct Products {
    above: usize,
    below: usize,
    ratio: f64,
    at: usize,
}

impl Products {
    /// The standard error of the ratio by the delta method, among so many independent units.
    #[inline]
    pub(super) fn standard_error(&self, sums: &Sums, units: usize) -> f64 {
        let (below, units) = (sums.mean(self.below), units as f64);
        let [rests, mixed, belows] = [0, 1, 2].map(|term| sums.mean(self.at + term));
        let change = sums.mean(self.above) / below - self.ratio;
        let square = rests - 2.0 * change * mixed + change * change * belows;
        let square = if square > 1e-14 * rests { square } else { 0.0 };
        (square / sums.rows * units / (units - 1.0)).sqrt() / below.abs()
    }
}

/// The first of each distinct row and its frequency, unless there are too many to gain by it.
fn few_distinct(cells: &[f64], width: usize) -> Option<(Vec<usize>, Vec<f64>)> {
    /// Draws of a row that cost as much as one binomial draw.
    const BREAK_EVEN: usize = 200;
    let (rows, mut done) = (cells.len() / width, 0);
    let (mut firsts, mut counts, mut words) = (Vec::new(), Vec::new(), Vec::new());
    // The distinct rows so far and a batch more, so that data with many are soon given up.
    while done < rows {
        let (known, end) =
            (firsts.len(), rows.min(done + (done + 32).min(2_048.max(4 * firsts.len()))));
        words.extend(cells[done * width..end * width].iter().map(|cell| cell.to_bits()));
        let Distinct { examples, of_row, .. } = match width {
            1 => Distinct::by_key(words.len(), |place| [words[place]].into_iter()),
            _ => Distinct::by_key(words.len() / width, |place| {
                words[place * width..][..width].iter().copied()
            }),
        };
        if examples.len() * BREAK_EVEN > rows {
            return None;
        }
        let mut number_of = vec![usize::MAX; examples.len()];
        for (place, &group) in of_row.iter().enumerate() {
            let number = &mut number_of[group as usize];
            if place < known {
                *number = place;
                continue;
            } else if *number == usize::MAX {
                *number = firsts.len();
                firsts.push(done + place - known);
                counts.push(0usize);
                words.copy_within(place * width..(place + 1) * width, *number * width);
            }
            counts[*number] += 1;
        }
        words.truncate(firsts.len() * width);
        done = end;
    }
    Some((firsts, counts.into_iter().map(|count| count as f64).collect()))
}

impl Means {
    /// `column(row, index)` computes each of the `columns` whose means are wanted.
    pub(crate) fn new(
        design: Design,
        cells: &[f64],
        columns: usize,
        column: impl Fn(&[f64], usize) -> f64,
    ) -> Self {
        let width = cells.len() / design.rows;
        let few = (design.plan == Plan::Independent).then(|| few_distinct(cells, width)).flatten();
        Self::of_units(design, cells, columns, column, few)
    }

    /// Of every unit, unless `few` holds the distinct rows and their frequencies.
    pub(super) fn of_units(
        design: Design,
        cells: &[f64],
        columns: usize,
        column: impl Fn(&[f64], usize) -> f64,
        few: Option<(Vec<usize>, Vec<f64>)>,
    ) -> Self {
        let width = cells.len() / design.rows;
        let cell = |row: usize, index: usize| {
            if index < columns { column(&cells[row * width..][..width], index) } else { 1.0 }
        };
        let plane = |plane: usize| -> Vec<Pair> {
            let pair = |row: usize| [cell(row, 2 * plane), cell(row, 2 * plane + 1)];
            let of_unit = |unit| {
                design.rows_of(unit).map(pair).fold([0.0; 2], |sum, pair| total(&[sum, pair]))
            };
            match &few {
                Some((examples, _)) => examples.iter().map(|&row| pair(row)).collect(),
                None if design.grouping().is_none() => (0..design.rows).map(pair).collect(),
                None => (0..design.units()).map(of_unit).collect(),
            }
        };
        let row_counter = design.is_clustered().then_some(columns);
        let planes: Vec<_> =
            (0..(columns + usize::from(row_counter.is_some())).div_ceil(2)).map(plane).collect();
        let route = match few {
            Some((_, frequencies)) => Route::Distinct(frequencies),
            None if design.is_series() => Route::Blocks(Vec::new()),
            None if design.units() <= MOST_SHORT && !design.is_stratified() => Route::Short,
            None if design.units() < FEWEST_COUNTED * design.strata().count() => Route::Listed,
            None => Route::Counted,
        };
        let mut means = Self {
            units: design.units() as f64,
            design,
            columns,
            planes: Vec::new(),
            row_counter,
            totals: Vec::new(),
            route,
            magnification: 1.0,
            dose: 1.0,
        };
        planes.into_iter().for_each(|plane| means.add_plane(plane));
        means
    }

    fn add_plane(&mut self, plane: Vec<Pair>) {
        self.totals.push(match &self.route {
            Route::Distinct(counts) => total(
                &plane.iter().zip(counts).map(|(pair, n)| pair.map(|x| x * n)).collect::<Vec<_>>(),
            ),
            _ => total(&plane),
        });
        if let Route::Blocks(running) = &mut self.route {
            running.push(RunningSums::new(&plane));
        }
        self.planes.push(plane);
    }

    /// Also sums what the standard error of the ratio of two columns needs.
    pub(super) fn add_products(&mut self, above: usize, below: usize) -> Products {
        let ratio = self.totals.as_flattened()[above] / self.totals.as_flattened()[below];
        let cell = |unit: usize, column: usize| self.planes[column / 2][unit][column % 2];
        let products = |unit| {
            let (rest, n) = (cell(unit, above) - ratio * cell(unit, below), cell(unit, below));
            ([rest * rest, rest * n], [n * n, 0.0])
        };
        let (first, second) = (0..self.planes[0].len()).map(products).unzip();
        let at = 2 * self.planes.len();
        [first, second].into_iter().for_each(|plane| self.add_plane(plane));
        Products { above, below, ratio, at }
    }

    /// The sums when each unit occurs `counts` times. No rows may have been merged.
    pub(super) fn weigh(&self, counts: &[u32], sums: &mut Sums) {
        for (sum, plane) in sums.pairs.iter_mut().zip(&self.planes) {
            *sum = [0.0; 2];
            for (pair, &count) in plane.iter().zip(counts) {
                add(sum, &pair.map(|value| value * f64::from(count)));
            }
        }
        self.count_rows(sums, self.units);
    }

    /// For means that lie `remoteness` times their data's spread from zero. One row then moves them
    /// by too little to show, so the jackknife moves them further, by at most a standard error.
    pub(crate) fn remote(self, remoteness: f64) -> Self {
        let units = if self.design.is_series() { 1.0 } else { self.units };
        let magnification = (1e4 * f64::EPSILON * remoteness * units).clamp(1.0, units.sqrt());
        // Taking rows out also shrinks the divisor.
        let shrinkage =
            if self.design.is_stratified() { 1.0 } else { units / (units - 1.0 + magnification) };
        Self { magnification, dose: magnification * shrinkage, ..self }
    }

    #[inline(never)]
    fn draw_otherwise(&self, replicate: (Streams, usize), Sums { pairs, drawn, .. }: &mut Sums) {
        let (design, generator) = (&self.design, || replicate.0.get(replicate.1));
        pairs.fill([0.0; 2]);
        match &self.route {
            Route::Short | Route::Listed => {
                let units = design.draw_units(replicate, drawn);
                pairs.iter_mut().zip(&self.planes).for_each(|(sum, of)| *sum = total_at(of, units));
            }
            // Every plane replays the same draws.
            Route::Counted => {
                for (sum, plane) in pairs.iter_mut().zip(&self.planes) {
                    let rng = &mut generator();
                    design.strata().for_each(|units| add(sum, &draw_sum(&plane[units], rng)));
                }
            }
            Route::Blocks(running) => {
                for (own, running) in pairs.iter_mut().zip(running) {
                    let mut sum = [0.0; 2];
                    design.draw_blocks(replicate, |block| add(&mut sum, &running.over(block)));
                    *own = sum;
                }
            }
            Route::Distinct(frequencies) => {
                multinomial(design.rows as u64, frequencies, &mut generator(), |row, count| {
                    for (sum, plane) in pairs.iter_mut().zip(&self.planes) {
                        add(sum, &plane[row].map(|value| value * count as f64));
                    }
                });
            }
        }
    }

    #[inline]
    fn count_rows(&self, sums: &mut Sums, units: f64) {
        sums.rows = self.row_counter.map_or(units, |column| sums.pairs.as_flattened()[column]);
    }
}

impl Source for Means {
    type State = Sums;

    fn members(&self) -> Vec<Member<'_>> {
        let cost = match &self.route {
            Route::Distinct(counts) => Cost::Standing((0..).zip(counts.iter().copied()).collect()),
            _ => Cost::Free,
        };
        vec![Member { magnification: self.magnification, ..Member::new(&self.design, cost) }]
    }

    fn state(&self) -> Sums {
        Sums {
            pairs: self.totals.clone(),
            rows: self.design.rows as f64,
            means: vec![0.0; self.columns],
            ..Sums::default()
        }
    }

    fn restore(&self, sums: &mut Sums) {
        self.vary(0, Variant::Replaced { out: &[], into: &[] }, sums);
    }

    #[inline(always)]
    fn draw(&self, streams: &[Streams], replicate: usize, sums: &mut Sums) {
        // A sample of a few rows would notice a call.
        if let Route::Short = self.route {
            if let Some(batches) = sums.short.if_new((streams[0], replicate), self.planes[0].len())
            {
                sums.of_group.resize(self.planes.len(), [[0.0; 2]; GROUP]);
                (self.planes.iter().zip(&mut sums.of_group))
                    .for_each(|(plane, sums)| sum_each(batches, plane, sums));
            }
            sums.pairs
                .iter_mut()
                .zip(&sums.of_group)
                .for_each(|(sum, of)| *sum = of[replicate % GROUP]);
        } else {
            self.draw_otherwise((streams[0], replicate), sums);
        }
        self.count_rows(sums, self.units);
    }

    #[inline]
    fn vary(&self, _member: usize, variant: Variant<'_>, sums: &mut Sums) {
        let units = match variant {
            Variant::Stretch(rows) => {
                let running =
                    if let Route::Blocks(running) = &self.route { &running[..] } else { &[] };
                sums.pairs
                    .iter_mut()
                    .zip(running)
                    .for_each(|(sum, of)| *sum = of.over(rows.clone()));
                rows.len() as f64
            }
            Variant::Replaced { out, into } => {
                for ((sum, plane), whole) in
                    sums.pairs.iter_mut().zip(&self.planes).zip(&self.totals)
                {
                    *sum = *whole;
                    let mut shift =
                        |pair: Pair, times: f64| add(sum, &pair.map(|value| times * value));
                    out.iter().for_each(|&unit| shift(plane[unit as usize], -self.dose));
                    into.iter().for_each(|&unit| shift(plane[unit as usize], self.dose));
                }
                self.units - self.dose * (out.len() - into.len()) as f64
            }
        };
        self.count_rows(sums, units);
    }
}
