//! The serialised form of buckets.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::bins::{Bin, Bins};
use super::table::{Buckets, LARGEST};
use crate::data::versioned::{self, Version};
use crate::error::{Error, Result, require, require_size};
use crate::numeric::sum::Sum;

const FIELDS: &[&str] = &["format", "has_own_hash", "columns", "counts", "sums", "quantiles"];

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    format: Version<1>,
    has_own_hash: bool,
    columns: usize,
    counts: Cow<'a, [u64]>,
    sums: Cow<'a, [Sum]>,
    quantiles: Vec<StoredBins>,
}

#[derive(Serialize, Deserialize)]
struct StoredBins {
    column: usize,
    accuracy: f64,
    bins: Vec<StoredBin>,
}

#[derive(Serialize, Deserialize)]
struct StoredBin {
    /// The bits of the least and the greatest value. A parser that lost the last bit of a float
    /// could move it into the next bin.
    seen: [u64; 2],
    /// Each bucket that has rows here, and how many.
    counts: Vec<(usize, u64)>,
}

impl StoredBins {
    fn of(bins: &Bins) -> Self {
        let store = |bin: &Bin| {
            let mut counts: Vec<_> = bin.entries().collect();
            counts.sort_unstable();
            StoredBin { seen: bin.seen.map(f64::to_bits), counts }
        };
        let (column, accuracy) = bins.layout();
        Self { column, accuracy, bins: bins.sorted().into_iter().map(store).collect() }
    }

    fn fill(self, bins: &mut Bins, counts: &[u64]) -> Result<()> {
        let damaged = || Error::unavailable("opening", "the bins do not match the buckets' counts");
        let mut left = counts.to_vec();
        for StoredBin { seen, counts } in self.bins {
            let [least, most] = seen.map(f64::from_bits);
            let is_one_bin = -LARGEST <= least
                && least <= most
                && most <= LARGEST
                && bins.key(least) == bins.key(most);
            require(is_one_bin, "the greatest value of a bin", most, "near its least")?;
            for &(bucket, count) in &counts {
                let left = left.get_mut(bucket).filter(|left| (1..=**left).contains(&count));
                *left.ok_or_else(damaged)? -= count;
            }
            bins.add([least, most], counts);
        }
        if left.iter().all(|&left| left == 0) { Ok(()) } else { Err(damaged()) }
    }
}

impl Stored<'_> {
    fn open(self) -> Result<Buckets> {
        let Self { has_own_hash, columns, counts, sums, quantiles, .. } = self;
        require_size("the number of sums", sums.len(), columns.saturating_mul(counts.len()))?;
        let mut buckets = Buckets { has_own_hash, ..Buckets::with_size(columns, counts.len())? };
        if !quantiles.is_sorted_by(|a, b| a.column < b.column) {
            return Err(Error::unavailable("opening", "the columns of quantiles are out of order"));
        }
        for StoredBins { column, accuracy, .. } in &quantiles {
            buckets = buckets.with_quantiles(*column, *accuracy)?;
        }
        for (bucket, (&count, sums)) in counts.iter().zip(sums.chunks(columns)).enumerate() {
            buckets.add_sums(bucket, count, sums.iter().copied())?;
        }
        for (stored, bins) in quantiles.into_iter().zip(&mut buckets.bins) {
            stored.fill(bins, &counts)?;
        }
        buckets.counted()
    }
}

impl Serialize for Buckets {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let stored = Stored {
            format: Version(1),
            has_own_hash: self.has_own_hash,
            columns: self.columns,
            counts: Cow::Borrowed(&self.counts),
            sums: Cow::Borrowed(&self.sums),
            quantiles: self.bins.iter().map(StoredBins::of).collect(),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Buckets {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let stored: Stored<'_> = versioned::open(deserializer, &[FIELDS])?;
        stored.open().map_err(de::Error::custom)
    }
}
