//! Climbing to a maximum.

mod anderson;
mod audit;
mod chart;
mod climb;
mod collapse;
mod pace;
mod point;
pub(super) mod search;
mod stopping;
