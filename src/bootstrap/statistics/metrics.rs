//! The source for several built-in statistics of one table, which share each draw.

use super::frame::{Frame, spread};
use super::means::{Means, Products, Sums};
use super::quantiles::{QuantileState, Quantiles};
use super::ranges::Arm;
use crate::Number;
use crate::bootstrap::source::{Cost, Member, Source, Variant};
use crate::data::number::to_floats;
use crate::error::{Error, Result, require_finite_cells, require_size};
use crate::numeric::random::Streams;
use crate::resample::design::Design;
use crate::resample::rows::Rows;

/// A built-in statistic of one column of numbers, or of two.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statistic {
    /// The mean.
    Mean,
    /// The variance, with divisor n - 1.
    Variance,
    /// The median.
    Median,
    /// The quantile at a probability from 0 to 1: Hyndman and Fan's type 7.
    Quantile(f64),
    /// The sum of one column over the sum of the next, such as clicks over views.
    Ratio,
}

impl Statistic {
    /// The probability of a quantile.
    pub(crate) fn probability(self) -> Option<f64> {
        match self {
            Self::Median => Some(0.5),
            Self::Quantile(probability) => Some(probability),
            Self::Mean | Self::Variance | Self::Ratio => None,
        }
    }
}

pub(crate) fn as_floats<T: Number + Clone>(
    rows: Rows<'_, T>,
    what: &str,
) -> Result<Rows<'static, f64>> {
    let cells = to_floats(&*rows.cells);
    require_finite_cells(what, &cells, rows.width)?;
    Ok(Rows { cells: cells.into(), width: rows.width, design: rows.design })
}

pub(crate) fn names_and_statistics(
    metrics: &[(impl AsRef<str>, Statistic)],
) -> (Vec<String>, Vec<Statistic>) {
    metrics.iter().map(|(name, statistic)| (name.as_ref().to_owned(), *statistic)).unzip()
}

/// The column at which each statistic begins, in a table that they must use up.
pub(crate) fn first_columns(
    statistics: &[Statistic],
    width: usize,
    what: &str,
) -> Result<Vec<usize>> {
    if statistics.is_empty() {
        return Err(Error::Empty { what: "the list of metrics" });
    }
    let (mut firsts, mut next) = (Vec::new(), 0);
    for &statistic in statistics {
        firsts.push(next);
        next += if statistic == Statistic::Ratio { 2 } else { 1 };
    }
    require_size(&format!("the number of columns of {what}"), width, next).map(|()| firsts)
}

/// A statistic of one sample.
#[derive(Clone, Copy)]
pub(super) struct Measure {
    pub(super) value: f64,
    /// NaN where there is no formula for it.
    pub(super) standard_error: f64,
}

pub(super) struct Metrics {
    design: Design,
    readings: Vec<Reading>,
    means: Option<Means>,
    quantiles: Vec<Quantiles>,
}

/// Where a statistic is found: at a column of the means, or among the quantiles.
enum Reading {
    /// Of single rows the next column is the square. Clusters need products instead.
    Mean(Frame, usize, Option<Products>),
    Variance(Frame, usize),
    Ratio([Frame; 2], usize, Option<Products>),
    Quantile(usize),
}

pub(super) struct MetricsState {
    sums: Sums,
    quantiles: Vec<QuantileState>,
}

impl Metrics {
    pub(super) fn new(
        rows: &Rows<'_, f64>,
        statistics: &[Statistic],
        firsts: &[usize],
    ) -> Result<Self> {
        let design = rows.design.clone();
        // Each term of the means is a column of the table in some frame, perhaps squared.
        let (mut readings, mut quantiles, mut terms) = (Vec::new(), Vec::new(), Vec::new());
        for (&statistic, &column) in statistics.iter().zip(firsts) {
            let at = terms.len();
            readings.push(if let Some(probability) = statistic.probability() {
                let values = rows.column(column).into_owned();
                let is_alone = statistics.len() == 1;
                quantiles.push(Quantiles::new(values, design.clone(), probability, is_alone)?);
                Reading::Quantile(quantiles.len() - 1)
            } else if statistic == Statistic::Ratio {
                let frames = [column, column + 1].map(|of| Frame::for_means(rows, of).about_zero());
                terms.extend([(frames[0], column, false), (frames[1], column + 1, false)]);
                Reading::Ratio(frames, at, None)
            } else if statistic == Statistic::Variance {
                let frame = Frame::for_spreads(rows, column);
                terms.extend([(frame, column, false), (frame, column, true)]);
                Reading::Variance(frame, at)
            } else {
                let frame = Frame::for_means(rows, column);
                terms.push((frame, column, false));
                terms.extend((!design.is_clustered()).then_some((frame, column, true)));
                Reading::Mean(frame, at, None)
            });
        }
        let term = |row: &[f64], index: usize| {
            let (frame, column, is_squared) = terms[index];
            let value = frame.inward(row[column]);
            if is_squared { value * value } else { value }
        };
        let remoteness = |reading: &Reading| match reading {
            Reading::Mean(frame, ..) => frame.remoteness(),
            _ => 0.0,
        };
        let mut means = (!terms.is_empty()).then(|| match quantiles.is_empty() {
            true => Means::new(design.clone(), &rows.cells, terms.len(), term)
                .remote(readings.iter().map(remoteness).fold(0.0, f64::max)),
            false => Means::of_units(design.clone(), &rows.cells, terms.len(), term, None),
        });
        if let Some(means) = means.as_mut().filter(|_| has_errors(&design)) {
            for reading in &mut readings {
                match reading {
                    Reading::Mean(_, at, products) if design.is_clustered() => {
                        *products = Some(means.add_products(*at, terms.len()));
                    }
                    Reading::Ratio(_, at, products) => {
                        *products = Some(means.add_products(*at, *at + 1));
                    }
                    _ => {}
                }
            }
        }
        Ok(Self { design, readings, means, quantiles })
    }

    #[inline]
    pub(super) fn measure(&self, metric: usize, state: &MetricsState) -> Measure {
        let sums = &state.sums;
        let error = |products: &Products| products.standard_error(sums, self.design.units());
        let (value, standard_error) = match &self.readings[metric] {
            Reading::Mean(frame, at, products) => {
                let error = match products {
                    Some(products) => error(products),
                    None if has_errors(&self.design) => {
                        (spread(sums, *at) / (sums.rows - 1.0)).sqrt()
                    }
                    None => f64::NAN,
                };
                (frame.outward(sums.mean(*at)), error * frame.scale)
            }
            Reading::Ratio([above, below], at, products) => {
                let scale = above.scale / below.scale;
                let error = products.as_ref().map_or(f64::NAN, error);
                (sums.mean(*at) / sums.mean(at + 1) * scale, error * scale)
            }
            Reading::Variance(frame, at) => (frame.variance_at(sums, *at), f64::NAN),
            Reading::Quantile(index) => (state.quantiles[*index].value, f64::NAN),
        };
        Measure { value, standard_error }
    }

    /// The least and the greatest value in the column of a mean.
    pub(super) fn seen(&self, metric: usize) -> Option<[f64; 2]> {
        if let Reading::Mean(frame, ..) = self.readings[metric] { Some(frame.seen) } else { None }
    }

    /// What is known of a statistic. `levels` are the two values of a proportion's data.
    pub(super) fn arm(&self, metric: usize, estimate: f64, levels: Option<[f64; 2]>) -> Arm<'_> {
        match self.readings[metric] {
            Reading::Mean(frame, ..) => Arm::mean(&self.design, estimate, frame.seen, levels),
            Reading::Variance(..) => Arm::variance(&self.design, estimate),
            Reading::Ratio(frames, ..) => {
                Arm::ratio(&self.design, estimate, frames.map(|of| of.seen))
            }
            Reading::Quantile(index) => self.quantiles[index].arm(),
        }
    }
}

/// The standard errors here assume units that are independent and alike.
fn has_errors(design: &Design) -> bool {
    !design.is_stratified() && !design.is_series()
}

impl Source for Metrics {
    type State = MetricsState;

    fn members(&self) -> Vec<Member<'_>> {
        match (&self.means, &self.quantiles[..]) {
            (Some(means), []) => means.members(),
            (None, [only]) => only.members(),
            _ => vec![Member::new(&self.design, Cost::Pass)],
        }
    }

    fn state(&self) -> MetricsState {
        MetricsState {
            sums: self.means.as_ref().map(Means::state).unwrap_or_default(),
            quantiles: self.quantiles.iter().map(Quantiles::state).collect(),
        }
    }

    #[inline]
    fn restore(&self, state: &mut MetricsState) {
        self.means.iter().for_each(|means| means.restore(&mut state.sums));
        self.quantiles.iter().zip(&mut state.quantiles).for_each(|(of, state)| of.restore(state));
    }

    #[inline]
    fn draw(&self, streams: &[Streams], replicate: usize, state: &mut MetricsState) {
        for (quantiles, state) in self.quantiles.iter().zip(&mut state.quantiles) {
            quantiles.draw(streams, replicate, state);
        }
        match (&self.means, state.quantiles.first()) {
            (Some(means), Some(drawn)) => means.weigh(&drawn.counts, &mut state.sums),
            (Some(means), None) => means.draw(streams, replicate, &mut state.sums),
            (None, _) => {}
        }
    }

    #[inline]
    fn vary(&self, member: usize, variant: Variant<'_>, state: &mut MetricsState) {
        self.means.iter().for_each(|means| means.vary(member, variant.clone(), &mut state.sums));
        for (quantiles, state) in self.quantiles.iter().zip(&mut state.quantiles) {
            quantiles.vary(member, variant.clone(), state);
        }
    }
}
