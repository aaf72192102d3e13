//! Drawing a resample as a copy of its rows.

use std::mem::needs_drop;
use std::ops::Range;

use super::design::Design;
use super::rows::{Resample, Rows, Shown};
use super::scheme::{BlockStyle, Plan};
use crate::numeric::random::Streams;

/// What is worked out once about a sample, so that any scheme costs little more than its copying.
pub(crate) struct Copier<T> {
    /// The cells in the order of the units, if there are labels.
    sorted: Option<Vec<T>>,
    route: Route,
}

enum Route {
    /// Every unit has this many cells, from one to four, which are moved as one value.
    Narrow(usize),
    /// The cells of each unit, and a length that few exceed.
    Units(Vec<Range<u32>>, usize),
    EvenBlocks,
    /// With a number of cells that few blocks exceed.
    UnevenBlocks(usize),
}

/// Whether so many cells may be copied ahead of need, or in vain.
fn is_cheap<T>(cells: usize) -> bool {
    !needs_drop::<T>() && cells.saturating_mul(size_of::<T>()) <= 256
}

impl Route {
    fn of_units<T>(design: &Design, width: usize) -> Self {
        let start = |unit| (width * design.grouping().map_or(unit, |of| of.units[unit])) as u32;
        let units = (0..design.units()).map(|unit| start(unit)..start(unit + 1));
        let is_even =
            !design.is_clustered() || units.clone().all(|unit| unit.end - unit.start == start(1));
        if is_even && start(1) <= 4 && is_cheap::<T>(start(1) as usize) {
            return Self::Narrow(start(1) as usize);
        }
        let mut lengths: Vec<usize> = units.clone().map(|unit| unit.len()).collect();
        let usual = *lengths.select_nth_unstable(design.units() - 1 - design.units() / 16).1;
        Self::Units(units.collect(), usual)
    }
}

impl<T: Clone + Send + Sync> Copier<T> {
    pub(crate) fn new(rows: &Rows<'_, T>) -> Self {
        let (design, width) = (&rows.design, rows.width);
        let sorted = design.grouping().map(|grouping| {
            let mut sorted = Vec::with_capacity(rows.cells.len());
            sorted
                .extend(grouping.rows.iter().flat_map(|&row| rows.stretch(row..row + 1)).cloned());
            sorted
        });
        let route = match design.plan {
            Plan::Blocks(BlockStyle::Stationary, mean) => {
                Route::UnevenBlocks(((3.0 * mean) as usize).saturating_mul(width))
            }
            Plan::Blocks(..) => Route::EvenBlocks,
            _ => Route::of_units::<T>(design, width),
        };
        Self { sorted, route }
    }

    /// `rows` are those that this was made for.
    #[inline(always)]
    pub(crate) fn draw(
        &self,
        rows: &Rows<'_, T>,
        replicate: (Streams, usize),
        state: &mut Resample<T>,
    ) {
        let source = self.sorted.as_deref().unwrap_or(&rows.cells);
        match self.route {
            // The commonest case is inlined, which a sample of a few rows notices.
            Route::Narrow(1) => draw_rows::<T, 1>(source, &rows.design, replicate, state),
            _ => self.draw_otherwise(rows, source, replicate, state),
        }
    }

    #[inline(never)]
    fn draw_otherwise(
        &self,
        rows: &Rows<'_, T>,
        source: &[T],
        replicate: (Streams, usize),
        state: &mut Resample<T>,
    ) {
        let design = &rows.design;
        let (runs, usual) = match self.route {
            Route::Narrow(2) => return draw_rows::<T, 2>(source, design, replicate, state),
            Route::Narrow(3) => return draw_rows::<T, 3>(source, design, replicate, state),
            Route::Narrow(_) => return draw_rows::<T, 4>(source, design, replicate, state),
            Route::Units(ref units, usual) => {
                let units = &units[..];
                let place = move |run: &mut _, unit: usize| *run = [units[unit].clone()];
                let drawn =
                    state.runs.draw(replicate, (units.len(), design.ranges()), &(0..0), place);
                (&state.runs.picked[drawn], usual)
            }
            Route::EvenBlocks => {
                state.shown = Shown::Copied(source.len());
                state.cells.clear();
                let append = |block| state.cells.extend_from_slice(rows.stretch(block));
                return design.draw_blocks(replicate, append);
            }
            Route::UnevenBlocks(usual) => {
                let (runs, cell) = (&mut state.runs.picked, |row: usize| (row * rows.width) as u32);
                runs.clear();
                design
                    .draw_blocks(replicate, |block| runs.push(cell(block.start)..cell(block.end)));
                (&runs[..], usual)
            }
        };
        let cells = &mut state.cells;
        state.shown = Shown::Copied(match if is_cheap::<T>(usual) { usual } else { usize::MAX } {
            ..=4 => copy_runs::<T, 4>(source, runs, cells),
            5..=8 => copy_runs::<T, 8>(source, runs, cells),
            9..=16 => copy_runs::<T, 16>(source, runs, cells),
            17..=32 => copy_runs::<T, 32>(source, runs, cells),
            _ => copy_runs::<T, 0>(source, runs, cells),
        });
    }
}

#[inline(always)]
fn draw_rows<T: Clone, const WIDTH: usize>(
    source: &[T],
    design: &Design,
    replicate: (Streams, usize),
    state: &mut Resample<T>,
) {
    let rows = source.as_chunks::<WIDTH>().0;
    let place = move |row: &mut [T; WIDTH], index: usize| row.clone_from(&rows[index]);
    let picked = state.picks.draw(replicate, (rows.len(), design.ranges()), &source[0], place);
    state.shown = Shown::Picked(picked);
}

/// Puts the `runs` of `source` end to end, and returns their length. One of at most `STEP` cells is
/// copied with whatever follows it, which the next overwrites: that takes no call, and no branch
/// on its length.
#[inline(never)]
fn copy_runs<T: Clone, const STEP: usize>(
    source: &[T],
    runs: &[Range<u32>],
    cells: &mut Vec<T>,
) -> usize {
    let total: usize = runs.iter().map(|run| (run.end - run.start) as usize).sum();
    cells.resize_with(cells.len().max(total + STEP), || source[0].clone());
    let mut room = &mut cells[..];
    for run in runs {
        let (from, length) = (&source[run.start as usize..], (run.end - run.start) as usize);
        match (from.first_chunk::<STEP>(), room.first_chunk_mut::<STEP>()) {
            (Some(from), Some(room)) if length <= STEP => room.clone_from(from),
            _ => room[..length].clone_from_slice(&from[..length]),
        }
        room = &mut room[length..];
    }
    total
}
