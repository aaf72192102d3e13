//! Samples put together, so that their rows can change groups.

use std::borrow::Cow;

use crate::bootstrap::Statistic;
use crate::bootstrap::statistics::built_in::{FIRST, SECOND};
use crate::error::{Error, Result, require_at_most, require_size};
use crate::limits;
use crate::resample::design::Design;
use crate::resample::rows::Rows;
use crate::resample::sample::Sample;
use crate::resample::scheme::{Plan, Scheme};

/// A sample's rows. Unlike the bootstrap's, a stratum may have one unit, which then stays put.
pub(super) fn rows_of<'a, S: Sample + ?Sized>(
    sample: &'a S,
    scheme: &Scheme,
    what: &'static str,
) -> Result<Rows<'a, S::Element>> {
    if sample.row_count() == 0 || sample.cell_count() == 0 {
        return Err(Error::Empty { what });
    }
    require_room([sample.cell_count()])?;
    let design = design_of(scheme, sample.row_count())?;
    Ok(Rows { cells: sample.cells(), width: sample.cell_count() / design.rows, design })
}

/// Refuses samples that are too large together, before any is copied.
pub(super) fn require_room(cells: impl IntoIterator<Item = usize>) -> Result<()> {
    require_at_most(
        "the number of cells",
        cells.into_iter().fold(0, usize::saturating_add),
        limits::ROWS,
    )
}

pub(super) fn rows_of_two<'a, A: Sample + ?Sized, B: Sample + ?Sized>(
    first: &'a A,
    second: &'a B,
    scheme: &Scheme,
) -> Result<TwoRows<'a, A::Element, B::Element>> {
    require_room([first.cell_count(), second.cell_count()])?;
    Ok((rows_of(first, scheme, FIRST)?, rows_of(second, scheme, SECOND)?))
}

type TwoRows<'a, A, B> = (Rows<'a, A>, Rows<'a, B>);

fn design_of(Scheme(plan): &Scheme, rows: usize) -> Result<Design> {
    match plan {
        Plan::Independent => {}
        Plan::Grouped(grouping) => require_size("the number of labels", grouping.rows.len(), rows)?,
        Plan::Blocks(..) => {
            let reason = "the rows of a time series are not exchangeable";
            return Err(Error::unavailable("a permutation of blocks", reason));
        }
    }
    Ok(Design { rows, plan: plan.clone() })
}

/// The rows of several groups, one group after another.
#[derive(Clone)]
pub(super) struct Pool<'a, T: Clone> {
    pub(super) rows: Rows<'a, T>,
    /// The group of each unit.
    pub(super) labels: Vec<u32>,
}

impl<'a, T: Clone + Send + Sync> Pool<'a, T> {
    /// There is at least one group, and [`require_room`] holds.
    pub(super) fn new(groups: &[Rows<'_, T>], scheme: &Scheme) -> Result<Self> {
        let cells = groups.iter().map(|rows| rows.cells.len()).sum();
        let (width, mut cells, mut of_row) =
            (groups[0].width, Vec::with_capacity(cells), Vec::new());
        for (group, label) in groups.iter().zip(0u32..) {
            require_size("the number of columns of a later sample", group.width, width)?;
            cells.extend_from_slice(&group.cells);
            of_row.resize(of_row.len() + group.design.rows, label);
        }
        let design = design_of(scheme, of_row.len())?;
        let label = |unit| {
            let mut rows = design.rows_of(unit);
            let first = rows.next().unwrap_or(0);
            match rows.find(|&row| of_row[row] != of_row[first]) {
                None => Ok(of_row[first]),
                Some(row) => Err(Error::unavailable(
                    "a permutation of clusters",
                    format!(
                        "labels {first} and {row} put one cluster in two samples; give each \
                         cluster a label of its own, or permute within them by `Scheme::strata`"
                    ),
                )),
            }
        };
        let labels = (0..design.units()).map(label).collect::<Result<_>>()?;
        Ok(Self { rows: Rows { cells: cells.into(), width, design }, labels })
    }

    /// How many units the first group has.
    pub(super) fn first_units(&self) -> usize {
        self.labels.iter().filter(|&&label| label == 0).count()
    }
}

/// The value that has about a share `probability` of `values` below it.
pub(super) fn value_at(values: &[f64], probability: f64) -> f64 {
    let rank = ((values.len() as f64 * probability) as usize).min(values.len() - 1);
    *values.to_vec().select_nth_unstable_by(rank, f64::total_cmp).1
}

impl Pool<'_, f64> {
    /// The pool in the order that is quickest for these statistics, and how many rows at its end
    /// are idle: they lie at the median of every column, and so add nothing to a centred sum.
    pub(super) fn ordered_for(&self, statistics: &[Statistic]) -> (Cow<'_, Self>, usize) {
        /// Fewer idle rows are quicker drawn than counted.
        const WORTH_COUNTING: usize = 256;
        let (rows, row) =
            (&self.rows, |at: &usize| &self.rows.cells[at * self.rows.width..][..self.rows.width]);
        let (mut order, mut idle) = (Vec::from_iter(0..rows.design.rows), 0);
        match statistics {
            _ if rows.design.grouping().is_some() => return (Cow::Borrowed(self), 0),
            [Statistic::Median | Statistic::Quantile(_)] => {
                order.sort_by(|&a, &b| (rows.cells[a] + 0.0).total_cmp(&(rows.cells[b] + 0.0)));
            }
            _ => {
                let medians =
                    Vec::from_iter((0..rows.width).map(|at| value_at(&rows.column(at), 0.5)));
                idle = order.iter().filter(|at| row(at) == medians).count();
                if idle < WORTH_COUNTING || statistics.iter().any(|&of| of != Statistic::Mean) {
                    return (Cow::Borrowed(self), 0);
                }
                order.sort_by_key(|at| row(at) == medians);
            }
        }
        let cells = order.iter().flat_map(row).copied().collect();
        let rows = Rows { cells, width: rows.width, design: rows.design.clone() };
        (Cow::Owned(Self { rows, labels: order.iter().map(|&at| self.labels[at]).collect() }), idle)
    }
}
