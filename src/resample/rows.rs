//! A sample under a design, and copies of the rows that were drawn from it.

use std::borrow::Cow;
use std::ops::Range;

use super::design::Design;
use super::draws::indices::Picks;
use super::sample::Sample;
use super::scheme::Scheme;
use crate::error::{Error, Result, require_at_most};
use crate::limits;

#[derive(Clone, Debug)]
pub(crate) struct Rows<'a, T: Clone> {
    pub(crate) cells: Cow<'a, [T]>,
    pub(crate) width: usize,
    pub(crate) design: Design,
}

/// One version of a sample, in room that is used again and again.
pub(crate) struct Resample<T> {
    pub(crate) shown: Shown,
    /// A whole group of resamples, or one.
    pub(super) picks: Picks<T>,
    /// The stretches of cells that were drawn.
    pub(super) runs: Picks<Range<u32>>,
    pub(super) cells: Vec<T>,
    rows: Vec<u32>,
}

/// Where a version's cells are.
pub(crate) enum Shown {
    /// These rows of the original.
    Stretch(Range<usize>),
    /// These of the picks.
    Picked(Range<usize>),
    /// So many at the front of the copy.
    Copied(usize),
}

impl<'a, T: Clone + Send + Sync> Rows<'a, T> {
    pub(crate) fn of<S: Sample<Element = T> + ?Sized>(
        sample: &'a S,
        scheme: &Scheme,
    ) -> Result<Self> {
        let design = Design::new(scheme, sample.row_count())?;
        require_at_most("the number of cells", sample.cell_count(), limits::ROWS)?;
        let cells = sample.cells();
        if cells.is_empty() {
            return Err(Error::Empty { what: "each row of the sample" });
        }
        Ok(Self { width: cells.len() / design.rows, cells, design })
    }

    pub(crate) fn column(&self, index: usize) -> Cow<'_, [T]> {
        match self.width {
            1 => Cow::Borrowed(&self.cells),
            width => self.cells[index..].iter().step_by(width).cloned().collect(),
        }
    }

    pub(crate) fn whole(&self) -> Resample<T> {
        Resample {
            shown: Shown::Stretch(0..self.design.rows),
            picks: Picks::default(),
            runs: Picks::default(),
            cells: Vec::new(),
            rows: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn cells<'b>(&'b self, state: &'b Resample<T>) -> &'b [T] {
        match &state.shown {
            Shown::Stretch(rows) => self.stretch(rows.clone()),
            Shown::Picked(cells) => &state.picks.picked[cells.clone()],
            Shown::Copied(length) => &state.cells[..*length],
        }
    }

    #[inline]
    pub(crate) fn stretch(&self, rows: Range<usize>) -> &[T] {
        &self.cells[rows.start * self.width..rows.end * self.width]
    }

    fn copy(&self, rows: &[u32], cells: &mut Vec<T>) {
        match self.width {
            1 => self.copy_fixed::<1>(rows, cells),
            2 => self.copy_fixed::<2>(rows, cells),
            3 => self.copy_fixed::<3>(rows, cells),
            4 => self.copy_fixed::<4>(rows, cells),
            _ => {
                cells.clear();
                for &row in rows {
                    cells.extend_from_slice(self.stretch(row as usize..row as usize + 1));
                }
            }
        }
    }

    fn copy_fixed<const WIDTH: usize>(&self, rows: &[u32], cells: &mut Vec<T>) {
        let source = self.cells.as_chunks::<WIDTH>().0;
        cells.resize(rows.len() * WIDTH, self.cells[0].clone());
        for (row, &index) in cells.as_chunks_mut::<WIDTH>().0.iter_mut().zip(rows) {
            row.clone_from(&source[index as usize]);
        }
    }

    /// The sample as it would be had these units been drawn, or with `None` as it is.
    pub(crate) fn arranged<'b>(
        &'b self,
        units: Option<&[u32]>,
        room: &'b mut Resample<T>,
    ) -> &'b [T] {
        let Some(units) = units else { return &self.cells };
        self.copy(self.design.lay_out(units, &mut room.rows), &mut room.cells);
        &room.cells
    }

    /// The sample without the units `out`. Those of `into`, which are as many or none, take their
    /// places.
    pub(crate) fn replace(&self, out: &[u32], into: &[u32], state: &mut Resample<T>) {
        let rows_of = |unit: u32| self.design.rows_of(unit as usize);
        let mut gaps = Vec::with_capacity(out.len());
        for (place, &unit) in out.iter().enumerate() {
            let mut filler = into.get(place).copied();
            gaps.extend(rows_of(unit).map(|row| (row as u32, filler.take())));
        }
        gaps.sort_unstable_by_key(|&(row, _)| row);
        state.cells.clear();
        let mut next = 0;
        for (gap, filler) in gaps.into_iter().chain([(self.design.rows as u32, None)]) {
            state.cells.extend_from_slice(self.stretch(next..gap as usize));
            for row in filler.into_iter().flat_map(rows_of) {
                state.cells.extend_from_slice(self.stretch(row..row + 1));
            }
            next = gap as usize + 1;
        }
        state.shown = Shown::Copied(state.cells.len());
    }
}
