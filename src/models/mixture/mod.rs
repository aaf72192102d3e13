//! Latent class models: a membership, which assigns rows to classes, and an emission.

mod confirmatory;
mod diagnostics;
mod families;
mod fitting;
mod imputation;
mod membership;
mod model;
mod parameters;
mod prediction;
mod report;
mod simulation;
mod study;

pub use confirmatory::models::NestedTest;
pub use diagnostics::criteria::Criteria;
pub use diagnostics::goodness::GoodnessOfFit;
pub use diagnostics::residuals::BivariateResidual;
pub use diagnostics::selection::ClassComparison;
pub use families::binomial::{Binomial, BinomialMixture, BinomialParams};
pub use families::family::Family;
pub use families::gaussian::{Gaussian, GaussianMixture, GaussianParams};
pub use families::items::{
    Bernoulli, BernoulliMixture, BernoulliParams, Categorical, CategoricalMixture,
    CategoricalParams, TableFamily,
};
pub use families::mixed::{MixedType, MixedTypeMixture, MixedTypeParams};
pub use families::mixed_params::Profile;
pub use families::poisson::{Events, Poisson, PoissonMixture, PoissonParams};
pub use fitting::pass::ExpectedCounts;
pub use imputation::Imputed;
pub use model::Mixture;
pub use parameters::typed::{MixtureFigures, MixtureParams};
pub use prediction::Prediction;
pub use simulation::Simulated;
pub use simulation::fit_tests::{FitTest, ResidualTest};
pub use simulation::resampling::{LikelihoodRatioTest, MixtureBootstrap};
pub use study::classification::Classification;
pub use study::log_odds::{Coefficient, LogOdds};
pub use study::outcomes::DistalOutcome;
