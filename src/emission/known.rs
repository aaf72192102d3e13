//! One item whose probabilities in every class are known, so that there is nothing to estimate.

use std::ops::Range;

use ndarray::{Array2, ArrayRef2, ArrayView2};

use super::contract::{Data, Emission, Label, Scorer, line};
use crate::{Direction, Generator, Result, Space};

/// The log-probability of each answer, classes by answers.
#[derive(Debug)]
pub(crate) struct Known(pub(crate) Array2<f64>);

impl Emission for Known {
    fn items(&self) -> usize {
        1
    }

    fn numbers(&self) -> usize {
        0
    }

    fn sums(&self) -> usize {
        0
    }

    fn space(&self) -> Space {
        Space::new()
    }

    fn simplexes(&self) -> &[Range<usize>] {
        &[]
    }

    fn label(&self, _: usize, _: usize, _: &[String]) -> Label {
        unreachable!("there are no numbers to label")
    }

    fn accepts(&self, _: &dyn Emission) -> Result<()> {
        Ok(())
    }

    fn scorer(&self, _: &[f64]) -> Box<dyn Scorer + '_> {
        Box::new(self)
    }

    fn maximise(&self, _: &[f64], _: f64, _: &[String], _: &mut [f64]) -> Result<()> {
        Ok(())
    }

    fn rounding(&self, data: &Data<'_>) -> f64 {
        4.0 * f64::EPSILON * data.total_weight
    }

    fn start(&self, _: &Data<'_>, _: usize, _: &mut Generator) -> Vec<f64> {
        Vec::new()
    }

    fn slopes(&self, _: &[f64], _: ArrayView2<'_, f64>, _: &[Direction], _: &mut ArrayRef2<f64>) {}

    fn bend(
        &self,
        _: &[f64],
        _: ArrayView2<'_, f64>,
        _: &[f64],
        _: &[Direction],
        _: &mut ArrayRef2<f64>,
    ) {
    }

    fn draw(&self, _: &[f64], _: &mut [f64], _: &mut Generator) {}

    fn impute(&self, _: &[f64], _: &mut [f64], _: &mut [f64]) {}
}

impl Scorer for &Known {
    fn add_log_density(&mut self, cells: ArrayView2<'_, f64>, scores: &mut [f64]) {
        for (class, scores) in scores.chunks_exact_mut(cells.ncols()).enumerate() {
            let rows = scores.iter_mut().zip(line(cells, 0));
            rows.for_each(|(score, &answer)| *score += self.0[[class, answer as usize]]);
        }
    }

    fn accumulate(&mut self, _: ArrayView2<'_, f64>, _: &[f64], _: &mut [f64]) {}
}
