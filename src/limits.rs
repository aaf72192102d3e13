//! Sizes past which a call returns [`Error::TooLarge`](crate::Error::TooLarge) at once.

/// Rows of a table, and cells of a sample.
pub const ROWS: usize = 2_000_000_000;

/// Numbers in one stored result: replicates times the length of the statistic, rows times classes
/// of a prediction, or cells of a simulated table. At eight bytes each this is 4 GB.
pub const STORED_NUMBERS: usize = 500_000_000;

/// Numbers in one set of parameters.
pub const PARAMETERS: usize = 20_000_000;

/// Free parameters, components of a statistic, or answer categories in a square matrix: an
/// information matrix, a covariance matrix or the table behind bivariate residuals.
pub const MATRIX_SIDE: usize = 4_000;

/// Random starts of one fit.
pub const STARTS: usize = 1_000_000;

/// Classes of a mixture.
pub const CLASSES: usize = 10_000;

/// Distinct codes of one categorical item. The codes themselves may be as large as 2^53.
pub const CATEGORIES: usize = 255;

/// Trials in one row of a binomial mixture, or observations redrawn from a table of counts.
/// Binomial draws lose accuracy beyond it.
pub const TRIALS: u64 = 1_000_000_000_000;
