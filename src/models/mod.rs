//! Ready-made models for [`Em`](crate::Em).
//!
//! [`Mixture`] is latent class analysis, usually met as [`BernoulliMixture`],
//! [`CategoricalMixture`], [`BinomialMixture`], [`PoissonMixture`], [`GaussianMixture`] or
//! [`MixedTypeMixture`]. The methods that its fits add are listed under
//! [`Fit`](crate::Fit).

mod candy;
mod linear_cells;
mod mixture;
mod multinomial;

pub use crate::data::columns::Columns;
pub use crate::emission::normal::Covariance;
pub use candy::{CandyAllocation, CandyShares};
pub use mixture::*;
pub use multinomial::FourCategoryMultinomial;
