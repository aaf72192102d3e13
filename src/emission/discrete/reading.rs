//! Reading users' tables, a block of rows at a time.

use std::iter::zip;
use std::sync::Arc;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use ndarray::{ArrayRef2, ArrayViewMut2, Axis};

use super::answers::{Answers, MISSING};
use super::encoding::Encoding;
use super::items::Items;
use crate::error::{Error, Result, require_at_most, require_size};
use crate::{Cell, limits};

/// Cells converted to floats at once: few enough to stay in cache.
const BLOCK_CELLS: usize = 1 << 14;

pub(crate) struct Reading {
    pub(crate) items: Arc<Items>,
    pub(crate) encoding: Encoding,
    pub(crate) pattern_of_row: Vec<u32>,
    /// Rows of count zero that hold a code which no counted row has.
    pub(crate) foreign_rows: Vec<u32>,
}

/// Binary items are read `in_bits`.
pub(crate) struct Reader {
    width: usize,
    answers: Answers,
    /// The items, when they are a fit's and not to be learnt from these rows.
    known: Option<Items>,
    dictionaries: Vec<Dictionary>,
    block: Vec<f64>,
}

impl Reader {
    fn new(in_bits: bool, width: usize, known: Option<&Items>) -> Result<Self> {
        if width == 0 {
            return Err(Error::Empty { what: "the first row" });
        }
        require_at_most("the number of items", width, limits::PARAMETERS / 2)?;
        known.map_or(Ok(()), |items| {
            require_size("the number of items", width, items.ranges.len())
        })?;
        let dictionary = |item| Dictionary::new(known.map_or(&[], |items| items.codes(item)));
        let dictionaries = (0..if in_bits { 0 } else { width }).map(dictionary).collect();
        let (answers, known) = (Answers::new(width, in_bits), known.cloned());
        Ok(Self { width, answers, known, dictionaries, block: Vec::new() })
    }

    pub(crate) fn of_table<T: Cell>(
        in_bits: bool,
        table: &ArrayRef2<T>,
        known: Option<&Items>,
    ) -> Result<Self> {
        if table.is_empty() {
            return Err(Error::Empty { what: "the table" });
        }
        require_at_most("the number of rows", table.nrows(), limits::ROWS)?;
        let mut reader = Self::new(in_bits, table.ncols(), known)?;
        // At least a cache line of rows, so that a column-major table is fetched once.
        for rows in table.axis_chunks_iter(Axis(0), (BLOCK_CELLS / table.ncols()).max(64)) {
            reader.block.resize(rows.len(), 0.0);
            let block = ArrayViewMut2::from_shape(rows.dim(), &mut reader.block);
            block.map_err(Error::custom)?.zip_mut_with(&rows, |float, cell| *float = cell.answer());
            reader.flush()?;
        }
        Ok(reader)
    }

    pub(crate) fn of_rows(
        in_bits: bool,
        mut rows: impl Iterator<Item: IntoIterator<Item: Cell>>,
        known: Option<&Items>,
    ) -> Result<Self> {
        require_at_most("the number of rows", rows.size_hint().0, limits::ROWS)?;
        let first = rows.next().ok_or(Error::Empty { what: "the table" })?;
        let first: Vec<f64> =
            first.into_iter().take(limits::PARAMETERS).map(|cell| cell.answer()).collect();
        let mut reader = Self::new(in_bits, first.len(), known)?;
        reader.push_row(first)?;
        rows.try_for_each(|row| reader.push_row(row))?;
        Ok(reader)
    }

    fn push_row(&mut self, row: impl IntoIterator<Item: Cell>) -> Result<()> {
        let before = self.block.len();
        self.block.extend(row.into_iter().take(limits::PARAMETERS).map(|cell| cell.answer()));
        let (found, expected) = (self.block.len() - before, self.width);
        if found != expected {
            let what = format!("the length of row {}", self.answers.rows + before / expected);
            return Err(Error::ShapeMismatch { what, found, expected });
        }
        if self.block.len() >= BLOCK_CELLS { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let rows = self.block.len() / self.width;
        require_at_most("the number of rows", self.answers.rows + rows, limits::ROWS)?;
        let outcome = match self.answers.in_bits {
            true => dispatch!(Level::new(), simd => self.store_bits(simd, rows)),
            false => self.store_codes(),
        };
        outcome.map_err(|(index, problem)| Error::InvalidCell {
            row: self.answers.rows + index / self.width,
            item: index % self.width,
            value: self.block[index],
            problem,
        })?;
        self.answers.rows += rows;
        self.block.clear();
        Ok(())
    }

    #[inline(always)]
    fn store_bits<S: Simd>(&mut self, simd: S, rows: usize) -> std::result::Result<(), Misfit> {
        let Answers { cells, gaps, stride, .. } = &mut self.answers;
        // Padding lets the last row load a whole vector.
        self.block.extend([0.0; 7]);
        let mut place = cells.len();
        cells.resize(place + rows * *stride, 0);
        for row in 0..rows {
            for item in (0..self.width).step_by(8) {
                let index = row * self.width + item;
                let eight = f64x8::from_slice(simd, &self.block[index..index + 8]);
                let wanted = u8::MAX >> (item + 8).saturating_sub(self.width);
                let ones = eight.simd_eq(1.0).to_bitmask() as u8 & wanted;
                let others = !(ones | eight.simd_eq(0.0).to_bitmask() as u8) & wanted;
                cells[place] = ones;
                if others != 0 {
                    let invalid = others & eight.simd_eq(eight).to_bitmask() as u8;
                    if invalid != 0 {
                        return Err((index + invalid.trailing_zeros() as usize, NOT_BINARY));
                    }
                    gaps.resize(cells.len(), 0);
                    gaps[place] = others;
                }
                place += 1;
            }
        }
        Ok(())
    }

    fn store_codes(&mut self) -> std::result::Result<(), Misfit> {
        let (may_learn, before) = (self.known.is_none(), self.answers.cells.len());
        self.answers.cells.resize(before + self.block.len(), 0);
        let levels = self.answers.cells[before..].chunks_exact_mut(self.width);
        for (row, (levels, cells)) in levels.zip(self.block.chunks_exact(self.width)).enumerate() {
            let columns = levels.iter_mut().zip(cells).zip(&mut self.dictionaries);
            for (item, ((level, &cell), dictionary)) in columns.enumerate() {
                let misfit = |problem| (row * cells.len() + item, problem);
                *level = dictionary.level(cell, may_learn).map_err(misfit)?;
            }
        }
        Ok(())
    }

    /// `counts` holds the frequency of each row, if they have any.
    pub(crate) fn finish(mut self, counts: Option<&[f64]>) -> Result<Reading> {
        self.flush()?;
        let Self { width, mut answers, known, dictionaries, .. } = self;
        if !answers.gaps.is_empty() {
            answers.gaps.resize(answers.cells.len(), 0);
        }
        let (items, foreign_rows) = match known {
            Some(items) => (items, Vec::new()),
            None if answers.in_bits => (Items::binary(width), Vec::new()),
            None => number_codes_in_order(&mut answers, &dictionaries, counts)?,
        };
        let (encoding, pattern_of_row) = Encoding::of_items(&items.ranges, &answers);
        Ok(Reading { items: Arc::new(items), encoding, pattern_of_row, foreign_rows })
    }
}

/// The index of a bad cell in the block, and what is wrong with it.
type Misfit = (usize, &'static str);

const NOT_BINARY: &str = "a binary item is 0, 1 or missing (NaN or None); subtract 1 from items \
                          coded 1/2, or use CategoricalMixture, which takes any codes";

/// The codes of one item, numbered as they are first seen.
struct Dictionary {
    codes: Vec<i64>,
    /// Levels by the code's lowest bits, which spares the usual codings a search.
    shortcuts: [(f64, u8); 32],
}

impl Dictionary {
    fn new(codes: &[i64]) -> Self {
        Self { codes: codes.to_vec(), shortcuts: [(f64::NAN, MISSING); 32] }
    }

    #[inline]
    fn level(&mut self, cell: f64, may_learn: bool) -> std::result::Result<u8, &'static str> {
        let code = cell as i64;
        let shortcut = &mut self.shortcuts[code as usize % 32];
        if (shortcut.0 == cell) | cell.is_nan() {
            return Ok(if cell.is_nan() { MISSING } else { shortcut.1 });
        }
        if code as f64 != cell || code.unsigned_abs() >= 1 << f64::MANTISSA_DIGITS {
            return Err("a code is a whole number below 2^53, or missing (NaN or None)");
        }
        let level = self.codes.iter().position(|&known| known == code).unwrap_or(self.codes.len());
        if level == self.codes.len() {
            if !may_learn {
                return Err("the fit never saw this code; mark it missing to go on without it");
            }
            if level == limits::CATEGORIES {
                return Err("this item has more than 255 codes; is it a measurement or an id?");
            }
            self.codes.push(code);
        }
        *shortcut = (cell, level as u8);
        Ok(level as u8)
    }
}

/// Renumbers levels by ascending code. A code seen only in rows of count zero is no category, just
/// as if those rows had been left out. Also returns the rows that hold one.
fn number_codes_in_order(
    answers: &mut Answers,
    dictionaries: &[Dictionary],
    counts: Option<&[f64]>,
) -> Result<(Items, Vec<u32>)> {
    let mut codes: Vec<Vec<i64>> = dictionaries.iter().map(|seen| seen.codes.clone()).collect();
    if let Some(counts) = counts {
        let mut is_used = vec![[false; 256]; dictionaries.len()];
        let counted =
            answers.cells.chunks_exact(answers.stride).zip(counts).filter(|row| *row.1 > 0.0);
        for (levels, _) in counted {
            zip(&mut is_used, levels).for_each(|(used, &level)| used[usize::from(level)] = true);
        }
        for (codes, is_used) in codes.iter_mut().zip(is_used) {
            let mut is_used = is_used.into_iter();
            codes.retain(|_| is_used.next() == Some(true));
        }
    }
    codes.iter_mut().for_each(|codes| codes.sort_unstable());

    let renumbering = |(seen, sorted): (&Dictionary, &Vec<i64>)| {
        let mut levels = [MISSING; 256];
        for (level, code) in levels.iter_mut().zip(&seen.codes) {
            *level = sorted.binary_search(code).map_or(MISSING, |place| place as u8);
        }
        levels
    };
    let renumberings: Vec<[u8; 256]> = dictionaries.iter().zip(&codes).map(renumbering).collect();
    let mut foreign_rows = Vec::new();
    for (row, levels) in answers.cells.chunks_exact_mut(answers.stride).enumerate() {
        let mut is_foreign = false;
        for (level, renumbering) in levels.iter_mut().zip(&renumberings) {
            let renumbered = renumbering[usize::from(*level)];
            is_foreign |= (renumbered == MISSING) & (*level != MISSING);
            *level = renumbered;
        }
        foreign_rows.extend(is_foreign.then_some(row as u32));
    }
    Ok((Items::from_codes(&codes)?, foreign_rows))
}
