//! Permutation tests, whose level is guaranteed wherever rows are exchangeable under the null.
//!
//! They take the [samples](crate::bootstrap::Sample), [schemes](crate::bootstrap::Scheme) and
//! [outputs](crate::bootstrap::Output) that the bootstrap does. The
//! [guide](crate::guide::permutation_tests) says which to choose.
//!
//! ```
//! use emboot::bootstrap::Alternative;
//! use emboot::permutation::Permutation;
//!
//! let sum = |x: &[f64]| x.iter().sum::<f64>();
//! let test = Permutation::new().two_samples(&[0.1, 0.2], &[0.3, 0.0], |a, b| sum(a) - sum(b))?;
//! assert!(test.is_exact());
//! assert_eq!(test.p_value(Alternative::Greater), 4.0 / 6.0);
//! # Ok::<(), emboot::Error>(())
//! ```

mod arrangements;
mod built_in;
mod closures;
mod joint;
mod pool;
mod settings;
mod splits;
mod test;

pub use joint::JointTest;
#[doc(hidden)]
pub use joint::Tested;
pub use settings::Permutation;
pub use test::Test;
