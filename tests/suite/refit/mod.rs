//! Fits on resamples and on simulated data. Figures from R's boot 1.3-32 and survey 4.4.8 are by
//! `figures.R`.

mod fit_tests;
mod mixtures;
mod own_models;
mod robustness;
mod surveys;
