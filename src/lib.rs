//! Maximum likelihood by accelerated EM, mixture models, the bootstrap and permutation tests.
//!
//! | To | Start at |
//! |---|---|
//! | Fit a model of your own | [`EmModel`], [`Em`], and [the guide](guide::own_model) |
//! | Find latent classes in a table | [`models::Mixture`], and [the guide](guide::latent_classes) |
//! | Cluster measurements | [`models::GaussianMixture`], and [the guide](guide::gaussian_mixtures) |
//! | Cluster counts, or columns of several kinds | [`models::Columns`], and [the guide](guide::mixed_data) |
//! | Relate classes to outcomes, or weight a survey | [`Survey`], and [the guide](guide::studies) |
//! | Fix or equate parameters, or compare groups | [`Hypothesis`], and [the guide](guide::confirmatory_models) |
//! | Put an interval on any statistic | [`bootstrap::Bootstrap`], and [the guide](guide::bootstrap) |
//! | Bootstrap a fit, or test it by simulation | [`Fit::bootstrap`], and [the guide](guide::refits) |
//! | Bootstrap more rows than memory holds | [`bootstrap::Buckets`], and [the guide](guide::large_data) |
//! | Test a difference, or many at once | [`permutation::Permutation`], and [the guide](guide::permutation_tests) |
//! | Port a script from R or Python | [The table of calls](guide::from_r_or_python) |
//!
//! ```
//! use emboot::bootstrap::Bootstrap;
//! use emboot::{Em, models::BinomialMixture};
//!
//! // The boys among twelve children, in 6,115 Saxon families, as a mixture of two binomials.
//! let families = [3, 24, 104, 286, 670, 1033, 1343, 1112, 829, 478, 181, 45, 7];
//! let fit = Em::new().fit(BinomialMixture::from_counts(0..=12, [12; 13], families, 2)?)?;
//! assert!((fit.params().weights()[0] - 0.7200).abs() < 1e-4);
//! assert!((fit.standard_errors()?.weights()[0] - 0.1072).abs() < 1e-4);
//!
//! let days = [94, 197, 16, 38, 99, 141, 23];
//! let interval = Bootstrap::new().seed(7).median(&days)?.confidence_interval(0.95)?;
//! assert!(interval.contains(94.0));
//! # Ok::<(), emboot::Error>(())
//! ```
//!
//! Fits and bootstrap results own their data, and print as reports. Bad input gives an [`Error`]
//! that names the place and the value, and sizes past the [`limits`] are refused at once. A result
//! holds NaN only beside its reason: for the standard error or interval of an estimate that is on a
//! boundary or undetermined, as [`Fit::estimates`] says, or the p-value of a test that is an error.
//!
//! # Features
//!
//! Neither changes a result.
//!
//! - `rayon` (default) spreads starts, replicates and large tables over rayon's current pool.
//!   Small jobs stay on the calling thread.
//! - `serde` stores mixture parameters, bootstrap results and buckets. They carry a format version,
//!   and are validated on loading. Tables, criteria and tests serialise too.
//!
//! The default features also turn on rand's `thread_rng`. Without them the crate asks for no threads,
//! clock or entropy, and runs on `wasm32-unknown-unknown`. Give a seed there, or every instance of
//! the module draws alike.
//!
//! # What a seed guarantees
//!
//! - **Threads.** The same bits on any number of threads, with or without `rayon`.
//! - **Processors.** The same draws on every little-endian processor, whatever its vector
//!   instructions, except that those which pass through `exp` or `ln` (stationary blocks, Bayesian
//!   weights, built-in statistics and simulation) depend on the last bit of the platform's maths
//!   library. A mixture's sums follow the vector width, so its fits agree to the stop rule's
//!   tolerance and not bit for bit.
//! - **Versions.** Tests pin the seeded streams. A release that changes one raises the minor
//!   version and says so in the changelog. Keep your `Cargo.lock`, since binomial, beta and
//!   exponential draws come from `rand_distr`.

pub mod bootstrap;
mod data;
mod em;
mod emission;
mod error;
pub mod limits;
pub mod models;
mod numeric;
pub mod permutation;
mod refit;
mod report;
mod resample;

/// The manual's pages, which are also in `docs/`.
#[cfg(doc)]
pub mod guide {
    #[doc = include_str!("../docs/own-model.md")]
    pub mod own_model {}
    #[doc = include_str!("../docs/latent-classes.md")]
    pub mod latent_classes {}
    #[doc = include_str!("../docs/gaussian-mixtures.md")]
    pub mod gaussian_mixtures {}
    #[doc = include_str!("../docs/mixed-data.md")]
    pub mod mixed_data {}
    #[doc = include_str!("../docs/studies.md")]
    pub mod studies {}
    #[doc = include_str!("../docs/confirmatory-models.md")]
    pub mod confirmatory_models {}
    #[doc = include_str!("../docs/bootstrap.md")]
    pub mod bootstrap {}
    #[doc = include_str!("../docs/large-data.md")]
    pub mod large_data {}
    #[doc = include_str!("../docs/refits.md")]
    pub mod refits {}
    #[doc = include_str!("../docs/permutation-tests.md")]
    pub mod permutation_tests {}
    #[doc = include_str!("../docs/from-r-or-python.md")]
    pub mod from_r_or_python {}
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}

pub use data::labels::Label;
pub use data::number::{Cell, Number};
pub use data::survey::Survey;
pub use em::{
    Bounds, Derived, Direction, Em, EmModel, Fit, Hypothesis, Information, Optimum, Params,
    Progress, RandomStart, Search, Space, Stop, StopReason, WaldTest, check_model,
};
pub use error::{Error, Identifiability, Result};
pub use numeric::random::Generator;
pub use refit::{BootstrapTest, BoundReached, Refits, Reweight, Simulate};
pub use report::estimates::{Caveat, Estimate, Estimates};
pub use {ndarray, rand};
