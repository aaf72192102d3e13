//! The vector code that scores a tile of rows and adds it to each class's sums.

mod correlated;
mod holes;
mod independent;
mod narrow;
mod strips;

use fearless_simd::Level;

use super::shape::Normal;
use crate::emission::contract::Scorer;

pub(super) fn scorer(level: Level, normal: Normal, numbers: &[f64]) -> Box<dyn Scorer> {
    match normal.is_correlated() {
        true => Box::new(correlated::Correlated::new(level, normal, numbers)),
        false => Box::new(independent::Independent::new(level, normal, numbers)),
    }
}
