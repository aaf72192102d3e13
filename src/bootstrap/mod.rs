//! The bootstrap, for any statistic of any sample.
//!
//! Three things vary independently: what holds the rows (a [`Sample`]), which rows are drawn (a
//! [`Scheme`]) and what is computed (a closure with an [`Output`], or a built-in [`Statistic`]).
//!
//! ```
//! use emboot::bootstrap::{Bootstrap, Method};
//!
//! let hours = [3.0, 5.0, 7.0, 18.0, 43.0, 85.0, 91.0, 98.0, 100.0, 130.0, 230.0, 487.0];
//! let result = Bootstrap::new().seed(7).run(&hours, |x| x.iter().sum::<f64>() / x.len() as f64)?;
//! assert!((result.standard_error() - 37.7).abs() < 1.0);
//!
//! let recommended = result.confidence_interval(0.95)?;
//! assert_eq!(recommended.method, Method::ExpandedBca);
//! assert!(recommended.upper > result.interval(Method::Percentile, 0.95)?.upper);
//! # Ok::<(), emboot::Error>(())
//! ```

mod block_length;
mod built_in;
mod closures;
mod counts;
mod design;
mod distribution;
mod draws;
mod endpoints;
mod intervals;
mod jackknife;
mod joint;
mod leave_out;
mod means;
mod output;
mod quantile;
mod replicates;
mod report;
mod rows;
mod sample;
mod scheme;
mod settings;
mod source;
#[cfg(feature = "serde")]
mod stored;
mod wide;

pub use block_length::{BlockLengths, block_lengths};
pub use built_in::Statistic;
pub use closures::Resamples;
pub use distribution::{Distribution, Provenance, Resampling};
pub use intervals::{Alternative, Interval, Method};
pub use jackknife::Jackknife;
pub use joint::JointDistribution;
pub use output::{Output, Studentized};
pub use sample::Sample;
pub use scheme::Scheme;
pub use settings::{Bootstrap, Progress};
