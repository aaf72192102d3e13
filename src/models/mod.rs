//! Ready-made models for [`Em`](crate::Em).

mod candy;
mod linear_cells;
mod multinomial;

pub use candy::{CandyAllocation, CandyShares};
pub use multinomial::FourCategoryMultinomial;
