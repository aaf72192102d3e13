//! Sizes past which a call returns [`Error::TooLarge`](crate::Error::TooLarge) at once.
//!
//! Where two figures are given, the smaller holds on a 32-bit platform.

const fn by_address_space(wide: usize, narrow: usize) -> usize {
    if usize::BITS > 32 { wide } else { narrow }
}

/// Rows of a table, and cells of a sample: 2 billion, or 20 million.
pub const ROWS: usize = by_address_space(2_000_000_000, 20_000_000);

/// Numbers in one stored result: replicates times the length of the statistic, rows times classes
/// of a prediction, or cells of a simulated table. At eight bytes each this is 4 GB, or 320 MB.
pub const STORED_NUMBERS: usize = by_address_space(500_000_000, 40_000_000);

/// Numbers that a statistic returns. Each gets a distribution of its own, of about 400 bytes
/// beside its replicates.
pub const COMPONENTS: usize = 1_000_000;

/// Numbers in one set of parameters: 20 million, or 2 million.
pub const PARAMETERS: usize = by_address_space(20_000_000, 2_000_000);

/// Free parameters, components of a statistic, or answer categories in a square matrix: an
/// information matrix, a covariance matrix or the table behind bivariate residuals. It is 4,000,
/// or 2,000.
pub const MATRIX_SIDE: usize = by_address_space(4_000, 2_000);

/// Cells of the table that a mixture's `goodness_of_fit` counts degrees of freedom in.
pub const TABLE_CELLS: usize = 1_000_000_000;

/// Random starts of one fit.
pub const STARTS: usize = 1_000_000;

/// Classes of a mixture.
pub const CLASSES: usize = 10_000;

/// Distinct codes of one categorical item. The codes themselves must be below 2^53.
pub const CATEGORIES: usize = 255;

/// Trials in one row of a binomial mixture, or observations redrawn from a table of counts.
/// Binomial draws lose accuracy beyond it.
pub const TRIALS: u64 = 1_000_000_000_000;

/// The size of a normal cell, and the reciprocal of a normal column's least standard deviation.
/// Standard errors need their fourth powers.
pub const MAGNITUDE: f64 = 1e60;

/// Sums of one [`Buckets`](crate::bootstrap::Buckets), which is its buckets times its columns. At
/// 16 bytes each this is 268 MB.
pub const BUCKET_SUMS: usize = 1 << 24;
