//! Sizes past which a call is refused at once: with [`Error::TooLarge`](crate::Error::TooLarge),
//! or with an error that names the cell, the column or the test.
//!
//! Where two figures are given, the smaller holds on a 32-bit platform.

const fn by_address_space(wide: usize, narrow: usize) -> usize {
    if usize::BITS > 32 { wide } else { narrow }
}

/// Rows of a table, and cells of a sample: 2 billion, or 20 million.
pub const ROWS: usize = by_address_space(2_000_000_000, 20_000_000);

/// Numbers in one stored result: replicates or jackknife values times the length of the statistic,
/// rows times classes of a mixture or a prediction, cells of covariates or of a simulated table,
/// entries of a fit's covariance, or a survey's clusters times parameters. At eight bytes each this
/// is 4 GB, or 320 MB.
///
/// A quarter of it bounds distinct rows times estimates in a three-step analysis. An eighth bounds
/// the subjects of a table of counts that is resampled in strata, and, for bivariate residuals,
/// categories times classes times one more than the incomplete items.
pub const STORED_NUMBERS: usize = by_address_space(500_000_000, 40_000_000);

/// Numbers that a statistic returns. Each gets a distribution of its own, of about 400 bytes
/// beside its replicates.
pub const COMPONENTS: usize = 1_000_000;

/// Numbers in one set of parameters, or constraints in one call: 20 million, or 2 million. A table
/// of answers or counts may have half as many items.
pub const PARAMETERS: usize = by_address_space(20_000_000, 2_000_000);

/// Free parameters, components of a statistic, or answer categories in a square matrix: an
/// information matrix, a covariance matrix or the table behind bivariate residuals. It is 4,000,
/// or 2,000. It also bounds covariates, logit coefficients, a factor's levels, declared labels, the
/// hypotheses of a Wald test and the estimates of a three-step analysis.
pub const MATRIX_SIDE: usize = by_address_space(4_000, 2_000);

/// Cells of the table that a mixture's `goodness_of_fit` counts degrees of freedom in.
pub const TABLE_CELLS: usize = 1_000_000_000;

/// Random starts of one fit.
pub const STARTS: usize = 1_000_000;

/// Classes of a mixture, and numbers of classes in one comparison.
pub const CLASSES: usize = 10_000;

/// Distinct codes of one categorical item, or labels of an outcome. The codes themselves must be
/// below 2^53.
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
