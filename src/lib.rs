//! x

pub mod bootstrap;
mod em;
mod error;
pub mod limits;
pub mod models;
mod number;
mod observer;
mod parallel;
mod random;
mod special;
mod text;
mod vector;

pub use em::{
    Bounds, Derived, Direction, Em, EmModel, Fit, Identifiability, Information, Optimum, Params,
    Progress, RandomStart, Search, Space, Stop, StopReason, check_model,
};
pub use error::{Error, Result};
pub use number::{Cell, Number};
pub use random::Generator;
pub use {ndarray, rand};
