//! A scheme applied to a sample of known size.

use std::ops::Range;

use rand::RngExt;
use rand_distr::{Distribution, Exp1};

use super::draws::indices::{Picks, Ranges};
use super::draws::sums::accumulate;
use super::scheme::{BlockStyle, Grouping, Plan, Scheme};
use crate::error::{Error, Result, require, require_at_most, require_size};
use crate::numeric::random::Streams;
use crate::{Generator, limits};

/// What a bootstrap drew, which decides the intervals that are valid for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Resampling {
    /// Independent rows.
    Rows,
    /// Rows within strata.
    Strata,
    /// Clusters of rows.
    Clusters,
    /// Blocks of a time series.
    Blocks,
    /// New data from a model.
    Parametric,
    /// Dirichlet weights.
    Bayesian,
    /// Not known: the replicates were computed elsewhere.
    Elsewhere,
}

/// Room for draws from one design by one set of streams.
#[derive(Default)]
pub(crate) struct Drawn(Picks<u32>);

/// Rows form units, which are drawn and left out whole: clusters, or else the rows themselves.
#[derive(Clone, Debug)]
pub(crate) struct Design {
    pub(crate) rows: usize,
    pub(crate) plan: Plan,
}

impl Design {
    pub(crate) fn new(Scheme(plan): &Scheme, rows: usize) -> Result<Self> {
        if rows == 0 {
            return Err(Error::Empty { what: "the sample" });
        }
        require_at_most("the number of rows", rows, limits::ROWS)?;
        if let Plan::Grouped(grouping) = plan {
            require_size("the number of labels", grouping.rows.len(), rows)?;
            if let (Some(row), 3..) = (grouping.lone_rows.first(), grouping.strata.len()) {
                return Err(Error::invalid(
                    format!("the number of rows or clusters in the stratum of row {row}"),
                    1.0,
                    "at least 2 to show its variance; merge it with a similar stratum, or declare \
                     it taken with certainty by `Scheme::with_certainty`",
                ));
            }
        }
        let design = Self { rows, plan: plan.clone() };
        // Otherwise every resample is the sample, and every interval a point.
        let most = design.strata().map(|stratum| stratum.len()).max().unwrap_or(0);
        require(
            most > 1,
            "the number of rows or clusters to draw among, in the sample or its largest stratum,",
            most as f64,
            "at least 2",
        )?;
        if let Plan::Blocks(_, length) = *plan {
            let is_valid = (1.0..rows as f64).contains(&length);
            require(
                is_valid,
                "the block length",
                length,
                "at least 1 and below the number of rows",
            )?;
        }
        Ok(design)
    }

    pub(crate) fn resampling(&self) -> Resampling {
        match &self.plan {
            Plan::Independent => Resampling::Rows,
            Plan::Grouped(grouping) if grouping.is_clustered() => Resampling::Clusters,
            Plan::Grouped(_) => Resampling::Strata,
            Plan::Blocks(..) => Resampling::Blocks,
        }
    }

    pub(crate) fn is_series(&self) -> bool {
        matches!(self.plan, Plan::Blocks(..))
    }

    pub(crate) fn is_stratified(&self) -> bool {
        self.grouping().is_some_and(|grouping| grouping.strata.len() > 2)
    }

    #[inline]
    pub(crate) fn is_clustered(&self) -> bool {
        self.units() < self.rows
    }

    /// How many equal and independent units these are worth: Kish's count for clusters of unequal
    /// sizes, and the number of blocks in a series.
    pub(crate) fn effective_units(&self, units: Range<usize>) -> f64 {
        match &self.plan {
            Plan::Blocks(_, length) => units.len() as f64 / length,
            Plan::Grouped(grouping) if grouping.is_clustered() => {
                let sizes = units.map(|unit| grouping.rows_of(unit).len() as f64);
                sizes.clone().sum::<f64>().powi(2) / sizes.map(|size| size * size).sum::<f64>()
            }
            _ => units.len() as f64,
        }
    }

    #[inline]
    pub(crate) fn grouping(&self) -> Option<&Grouping> {
        if let Plan::Grouped(grouping) = &self.plan { Some(grouping) } else { None }
    }

    #[inline]
    pub(crate) fn units(&self) -> usize {
        self.grouping().map_or(self.rows, |grouping| grouping.units.len() - 1)
    }

    /// The units of each stratum.
    #[inline]
    pub(crate) fn strata(&self) -> impl Iterator<Item = Range<usize>> {
        let grouped = self.grouping().into_iter().flat_map(|grouping| grouping.strata.windows(2));
        grouped
            .map(|ends| ends[0]..ends[1])
            .chain(self.grouping().is_none().then_some(0..self.rows))
    }

    pub(crate) fn rows_of(&self, unit: usize) -> impl Iterator<Item = usize> {
        let grouped = self.grouping().map_or(&[][..], |grouping| grouping.rows_of(unit));
        grouped.iter().copied().chain(self.grouping().is_none().then_some(unit))
    }

    /// How many rows there are when each unit occurs `counts` times.
    pub(crate) fn rows_in(&self, counts: &[u32]) -> usize {
        let counts = counts.iter().map(|&count| count as usize);
        match self.grouping().filter(|grouping| grouping.is_clustered()) {
            Some(grouping) => counts
                .zip(grouping.units.windows(2))
                .map(|(count, ends)| count * (ends[1] - ends[0]))
                .sum(),
            None => counts.sum(),
        }
    }

    /// The rows of `units`. Under strata there is one for each place, and strata keep their places.
    pub(crate) fn lay_out<'a>(&self, units: &'a [u32], rows: &'a mut Vec<u32>) -> &'a [u32] {
        let Some(grouping) = self.grouping() else { return units };
        if !grouping.is_clustered() && units.len() == self.rows {
            rows.resize(self.rows, 0);
            for (&place, &unit) in grouping.rows.iter().zip(units) {
                rows[place] = grouping.rows[unit as usize] as u32;
            }
        } else {
            rows.clear();
            for &unit in units {
                rows.extend(grouping.rows_of(unit as usize).iter().map(|&row| row as u32));
            }
        }
        rows
    }

    /// Where a resample has the unit that was drawn for this one.
    pub(crate) fn place_of(&self, unit: usize) -> usize {
        self.grouping().map_or(unit, |grouping| grouping.place_of(unit))
    }

    #[inline]
    pub(super) fn ranges(&self) -> &[Ranges] {
        self.grouping().map_or(&[], |grouping| &grouping.ranges)
    }

    /// Draws a replicate's units, place by place, independently within strata whatever the plan.
    pub(crate) fn draw_units<'a>(
        &self,
        replicate: (Streams, usize),
        room: &'a mut Drawn,
    ) -> &'a [u32] {
        let drawn = room.0.draw(replicate, (self.units(), self.ranges()), &0, |unit, index| {
            *unit = [index as u32]
        });
        &room.0.picked[drawn]
    }

    /// Draws how often each unit occurs in a replicate.
    pub(crate) fn draw_counts(
        &self,
        replicate: (Streams, usize),
        room: &mut Drawn,
        counts: &mut [u32],
    ) {
        counts.fill(0);
        if let Plan::Blocks(..) = self.plan {
            // Each block steps the count up where it begins, and down where it ends.
            self.draw_blocks(replicate, |block| {
                counts[block.start] = counts[block.start].wrapping_add(1);
                counts.get_mut(block.end).into_iter().for_each(|step| *step = step.wrapping_sub(1));
            });
            return accumulate(counts);
        }
        self.draw_units(replicate, room).iter().for_each(|&unit| counts[unit as usize] += 1);
    }

    /// Tells `take` the stretches of rows that make up one resample of blocks.
    #[inline(always)]
    pub(crate) fn draw_blocks(
        &self,
        (streams, replicate): (Streams, usize),
        mut take: impl FnMut(Range<usize>),
    ) {
        let rng = &mut streams.get(replicate);
        let Plan::Blocks(style, length) = self.plan else { return };
        let starts = self.rows - if style == BlockStyle::Moving { length as usize - 1 } else { 0 };
        // The floor of an exponential is geometric.
        let scale = -(-length.recip()).ln_1p().recip();
        let mut remaining = self.rows;
        while remaining > 0 {
            let start = rng.random_range(0..starts as u32) as usize;
            let length = match style {
                BlockStyle::Stationary => 1.0 + scale * Distribution::<f64>::sample(&Exp1, rng),
                _ => length,
            };
            let length = remaining.min(length as u32 as usize);
            take(start..self.rows.min(start + length));
            if start + length > self.rows {
                take(0..start + length - self.rows);
            }
            remaining -= length;
        }
    }

    /// Draws Dirichlet weights for the units of each stratum, which keeps its share of the rows.
    pub(crate) fn draw_weights(&self, rng: &mut Generator, weights: &mut [f64]) {
        let Some(grouping) = self.grouping() else {
            weights.fill_with(|| Exp1.sample(rng));
            let scale = ndarray::aview1(weights).sum().recip();
            return weights.iter_mut().for_each(|weight| *weight *= scale);
        };
        for stratum in self.strata() {
            let rows = &grouping.rows[grouping.units[stratum.start]..grouping.units[stratum.end]];
            for unit in stratum {
                let weight = Exp1.sample(rng);
                grouping.rows_of(unit).iter().for_each(|&row| weights[row] = weight);
            }
            let scale = rows.len() as f64
                / self.rows as f64
                / rows.iter().map(|&row| weights[row]).sum::<f64>();
            rows.iter().for_each(|&row| weights[row] *= scale);
        }
    }
}
