//! The EM runner and everything that it offers any model.

mod anderson;
mod boundary;
mod chart;
mod check;
mod curvature;
mod fit;
mod ground;
mod identifiability;
mod inference;
mod model;
mod params;
mod report;
mod run;
mod settings;
mod space;
mod starts;
mod stopping;
mod summit;

pub use check::check_model;
pub use curvature::{Direction, Information};
pub use fit::Fit;
pub use identifiability::Identifiability;
pub use inference::{Bounds, Derived};
pub use model::{EmModel, RandomStart};
pub use params::Params;
pub use settings::{Em, Progress};
pub use space::Space;
pub use starts::{Optimum, Search};
pub use stopping::{Stop, StopReason};

pub(crate) use space::SUM_TOLERANCE;
