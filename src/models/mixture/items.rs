//! The categories of each item.

use std::ops::Range;

use crate::error::{Error, Result, require, require_at_most};
use crate::limits;

/// Categories are numbered across all items. A binomial outcome is one item whose categories are
/// failure and success.
#[derive(Clone, Debug)]
pub(super) struct Items {
    /// Where each item's categories begin, and where the last ends.
    offsets: Vec<usize>,
    /// The code of each category, ascending within an item.
    codes: Vec<i64>,
    /// Whether the codes only number the categories, as in parameters written by hand.
    pub(super) are_placeholders: bool,
}

impl PartialEq for Items {
    fn eq(&self, other: &Self) -> bool {
        self.offsets == other.offsets && self.codes == other.codes
    }
}

impl Items {
    pub(super) fn binary(items: usize) -> Self {
        Self {
            offsets: (0..=items).map(|item| 2 * item).collect(),
            codes: [0, 1].repeat(items),
            are_placeholders: false,
        }
    }

    pub(super) fn from_codes(codes: &[Vec<i64>]) -> Result<Self> {
        if codes.is_empty() {
            return Err(Error::Empty { what: "the list of items" });
        }
        let mut offsets = vec![0];
        for (item, own) in codes.iter().enumerate() {
            if own.is_empty() {
                return Err(Error::UnansweredItem { item });
            }
            require_at_most("the number of codes of an item", own.len(), limits::CATEGORIES)?;
            for pair in own.windows(2) {
                let place = "a code in a list of codes";
                require(pair[0] < pair[1], place, pair[1] as f64, "above the one before it")?;
            }
            offsets.push(offsets[item] + own.len());
        }
        Ok(Self { offsets, codes: codes.concat(), are_placeholders: false })
    }

    pub(super) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub(super) fn categories(&self) -> usize {
        self.codes.len()
    }

    #[inline]
    pub(super) fn range(&self, item: usize) -> Range<usize> {
        self.offsets[item]..self.offsets[item + 1]
    }

    pub(super) fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.offsets.windows(2).map(|ends| ends[0]..ends[1])
    }

    pub(super) fn item_of(&self, category: usize) -> usize {
        self.offsets.partition_point(|&offset| offset <= category) - 1
    }

    #[inline]
    pub(super) fn codes(&self, item: usize) -> &[i64] {
        &self.codes[self.range(item)]
    }
}
