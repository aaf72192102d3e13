//! Distinct rows, held as their family scores them fastest.

use std::cmp::Ordering::Equal;
use std::ops::Range;

use ndarray::{Array2, Axis, CowArray, Ix2};

use super::discrete::answers::{Answers, MISSING};
use super::discrete::encoding::Encoding;
use crate::data::distinct::{Distinct, hash_words};

#[derive(Debug)]
pub(crate) enum Table {
    /// Items that are all discrete, for the look-up kernel.
    Packed(Encoding),
    /// A line for each column.
    Dense(Array2<f64>),
}

impl Table {
    /// Merges the rows that `cell` gives, and lets `complete` finish each distinct one. Also returns the
    /// pattern of each row. Patterns that miss the same cells lie together, in ascending order.
    pub(crate) fn dense_from(
        (rows, width): (usize, usize),
        cell: impl Fn(usize, usize) -> f64,
        complete: impl Fn(&mut [f64]),
    ) -> (Self, Vec<u32>) {
        let Distinct { examples, of_row } = in_order((rows, width), &cell);
        let (mut lines, mut batch) = (Array2::zeros((width, examples.len())), Vec::new());
        // Reading a column of many rows at once lets their cache misses overlap.
        for (mut lines, examples) in
            lines.axis_chunks_iter_mut(Axis(1), 64).zip(examples.chunks(64))
        {
            batch.resize(examples.len() * width, 0.0);
            for column in 0..width {
                let rows = batch.chunks_exact_mut(width).zip(examples);
                rows.for_each(|(row, &example)| row[column] = cell(example as usize, column));
            }
            batch.chunks_exact_mut(width).for_each(&complete);
            for (column, line) in lines.rows_mut().into_iter().enumerate() {
                let cells =
                    line.into_slice().unwrap_or_default().iter_mut().zip(batch.chunks_exact(width));
                cells.for_each(|(to, row)| *to = row[column]);
            }
        }
        (Self::Dense(lines), of_row)
    }

    /// A table of this kind, of the `rows` that `fill` writes, merged like the first.
    pub(crate) fn refilled(
        &self,
        rows: usize,
        mut fill: impl FnMut(usize, &mut [f64]),
        complete: impl Fn(&mut [f64]),
    ) -> (Self, Vec<u32>) {
        let width = self.width();
        let Self::Packed(encoding) = self else {
            let mut cells = vec![0.0; rows * width];
            cells.chunks_exact_mut(width).enumerate().for_each(|(row, cells)| fill(row, cells));
            return Self::dense_from((rows, width), |row, at| cells[row * width + at], complete);
        };
        let (mut answers, mut cells) =
            (Answers { rows, ..Answers::new(width, false) }, vec![0.0; width]);
        for row in 0..rows {
            fill(row, &mut cells);
            let level = |&cell: &f64| if cell.is_nan() { MISSING } else { cell as u8 };
            answers.cells.extend(cells.iter().map(level));
        }
        let (encoding, of_row) = Encoding::merging(encoding.slots.clone(), &answers);
        (Self::Packed(encoding), of_row)
    }

    pub(crate) fn patterns(&self) -> usize {
        match self {
            Self::Packed(encoding) => encoding.patterns,
            Self::Dense(lines) => lines.ncols(),
        }
    }

    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Packed(encoding) => encoding.slots.len(),
            Self::Dense(lines) => lines.nrows(),
        }
    }

    /// Roughly the vector operations that scoring takes.
    pub(crate) fn cost(&self, classes: usize) -> usize {
        let steps =
            if let Self::Packed(encoding) = self { encoding.runs.len() } else { self.width() };
        self.patterns().saturating_mul((steps + 4) * classes.div_ceil(8))
    }

    /// A line for each column. A discrete answer is the number of its category within its item.
    pub(crate) fn cells(&self, patterns: Range<usize>) -> CowArray<'_, f64, Ix2> {
        match self {
            Self::Packed(encoding) => encoding.cells(patterns).into(),
            Self::Dense(lines) => lines.slice_axis(Axis(1), patterns.into()).into(),
        }
    }

    pub(crate) fn row(&self, pattern: usize) -> Vec<f64> {
        self.cells(pattern..pattern + 1).iter().copied().collect()
    }

    pub(crate) fn select(&self, patterns: &[usize]) -> Self {
        match self {
            Self::Packed(encoding) => Self::Packed(encoding.select(patterns)),
            Self::Dense(lines) => Self::Dense(Array2::from_shape_fn(
                (lines.nrows(), patterns.len()),
                |(column, at)| lines[[column, patterns[at]]],
            )),
        }
    }

    pub(crate) fn may_skip(&self, item: usize) -> bool {
        match self {
            Self::Packed(encoding) => encoding.slots[item].may_be_missing(),
            Self::Dense(lines) => lines.row(item).iter().any(|cell| cell.is_nan()),
        }
    }

    /// The patterns that answer none of `items`.
    pub(crate) fn blank_patterns(&self, items: usize) -> Vec<usize> {
        if !(0..items).all(|item| self.may_skip(item)) {
            return Vec::new();
        }
        let is_blank = |&pattern: &usize| match self {
            Self::Packed(encoding) => encoding.is_blank(pattern),
            Self::Dense(lines) => (0..items).all(|item| lines[[item, pattern]].is_nan()),
        };
        (0..self.patterns()).filter(is_blank).collect()
    }
}

/// The distinct rows in an order that depends neither on that of the rows nor on the columns' units.
fn in_order((rows, width): (usize, usize), cell: &impl Fn(usize, usize) -> f64) -> Distinct {
    let mask = |row| (0..width).map(move |column| cell(row, column).is_nan());
    let widen = |(least, most): (f64, f64), row| (least.min(cell(row, 0)), most.max(cell(row, 0)));
    let (least, most) = (0..rows).fold((f64::MAX, f64::MIN), widen);
    // 32 bits that agree with `compare`, and settle most of the order without it.
    let rank = |row| match mask(row).fold(false, |any, is_missing| any | is_missing) {
        false => ((cell(row, 0) - least) / (most - least) * f64::from(i32::MAX)) as u64,
        true => hash_words(mask(row).map(u64::from)) | 1 << 31,
    };
    let compare = |a, b| {
        let orders = (0..width).filter_map(|column| cell(a, column).partial_cmp(&cell(b, column)));
        mask(a).cmp(mask(b)).then_with(|| { orders }.find(|order| order.is_ne()).unwrap_or(Equal))
    };
    Distinct::new(rows, rank, compare)
}
