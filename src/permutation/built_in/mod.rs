//! Tests of built-in statistics, which are studentized and copy no rows.

mod centring;
mod compare;
mod quantile;
mod studentized;
