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
//! assert_eq!(recommended.method, Method::Envelope);
//! assert!(recommended.upper > result.interval(Method::Percentile, 0.95)?.upper);
//! # Ok::<(), emboot::Error>(())
//! ```

mod buckets;
mod intervals;
pub(crate) mod results;
mod run;
mod settings;
mod source;
pub(crate) mod statistics;
mod survey;
pub(crate) mod weighing;

pub use buckets::table::Buckets;
pub use buckets::unit::Unit;
pub use buckets::view::BucketView;
pub use intervals::confidence::{Alternative, Interval};
pub use intervals::jackknife::Jackknife;
pub use intervals::methods::Method;
pub use results::distribution::Distribution;
pub use results::joint::JointDistribution;
pub use results::output::{Output, Studentized};
pub(crate) use results::output::{named, record};
pub use settings::Bootstrap;
pub use statistics::closures::Resamples;
pub use statistics::metrics::Statistic;

pub use crate::resample::block_length::{BlockLengths, block_lengths};
pub use crate::resample::design::Resampling;
pub use crate::resample::replicates::{Progress, Provenance};
pub use crate::resample::sample::Sample;
pub use crate::resample::scheme::Scheme;
