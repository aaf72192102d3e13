//! The EM runner and everything that it offers any model.

mod derivatives;
mod fit;
mod inference;
mod landscape;
mod model;
mod outcome;
mod params;
mod run;
mod settings;
mod space;
mod starts;
pub(crate) mod ties;

pub use derivatives::{Derived, Direction, Information};
pub use inference::check::check_model;
pub use inference::estimates::Bounds;
pub use inference::wald::{Hypothesis, WaldTest};
pub use model::{EmModel, Fit};
pub use outcome::{Optimum, Search, StopReason};
pub use params::Params;
pub use settings::{Em, Progress, Stop};
pub use space::Space;
pub use starts::RandomStart;

pub(crate) use inference::quantity::length;
pub(crate) use outcome::Run;
pub(crate) use params::{names_of, numbers_of};
pub(crate) use space::SUM_TOLERANCE;
