//! Latent class models: mixtures in which items are independent within a class.

mod answers;
mod basis;
mod building;
mod core;
mod covariates;
mod criteria;
mod encoding;
mod family;
mod findings;
mod goodness;
mod grouping;
mod information;
mod items;
mod kernel;
mod model;
mod parameters;
mod params;
mod passes;
mod prediction;
mod products;
mod rank;
mod reading;
mod report;
mod resampling;
mod residuals;
mod selection;
mod simulation;
#[cfg(feature = "serde")]
mod stored;
mod table;
mod tiles;

pub use building::Mixture;
pub use criteria::Criteria;
pub use family::{Bernoulli, Binomial, Categorical, Family, TableFamily};
pub use goodness::GoodnessOfFit;
pub use params::{MixtureFigures, MixtureParams};
pub use passes::ExpectedCounts;
pub use prediction::Prediction;
pub use resampling::{LikelihoodRatioTest, MixtureBootstrap};
pub use residuals::BivariateResidual;
pub use selection::ClassComparison;
pub use simulation::Simulated;

/// A [`Mixture`] of items answered 0 or 1.
pub type BernoulliMixture = Mixture<Bernoulli>;
/// A [`Mixture`] of items with any whole-number codes.
pub type CategoricalMixture = Mixture<Categorical>;
/// A [`Mixture`] of successes out of trials.
pub type BinomialMixture = Mixture<Binomial>;

/// The [`MixtureParams`] of a [`BernoulliMixture`].
pub type BernoulliParams = MixtureParams<Bernoulli>;
/// The [`MixtureParams`] of a [`CategoricalMixture`].
pub type CategoricalParams = MixtureParams<Categorical>;
/// The [`MixtureParams`] of a [`BinomialMixture`].
pub type BinomialParams = MixtureParams<Binomial>;
