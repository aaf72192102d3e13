//! Gaussian mixtures. The scripts in `data` make the tables and the other programs' figures.

mod peers;
mod robustness;
mod search;
mod uses;

use emboot::models::{Covariance, GaussianMixture, GaussianParams};
use emboot::{Em, Fit};
use ndarray::{Array2, array};

use crate::{normals, rng};

fn read(file: &str) -> String {
    let path = format!("{}/tests/suite/gaussian/data/{file}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

fn table(name: &str) -> Array2<f64> {
    let text = read(&format!("{name}.csv"));
    let rows = text.lines().skip(1);
    let cells: Vec<f64> =
        rows.clone().flat_map(|row| row.split(',')).map(|cell| cell.parse().unwrap()).collect();
    let count = rows.count();
    Array2::from_shape_vec((count, cells.len() / count), cells).unwrap()
}

fn noise(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    Array2::from_shape_vec((rows, columns), normals(rows * columns, &mut rng(seed))).unwrap()
}

fn model(rows: &Array2<f64>, classes: usize, shape: Covariance) -> GaussianMixture {
    GaussianMixture::new(rows, classes).unwrap().with_covariance(shape).unwrap()
}

fn fitted(rows: &Array2<f64>, classes: usize, shape: Covariance) -> Fit<GaussianMixture> {
    Em::new().fit(model(rows, classes, shape)).unwrap()
}

/// Two classes that overlap a little.
fn truth() -> GaussianParams {
    let covariances = array![[[1.0, 0.6], [0.6, 2.0]], [[0.5, -0.2], [-0.2, 0.8]]];
    GaussianParams::new(array![0.65, 0.35], array![[0.0, 0.0], [3.5, 1.0]], covariances).unwrap()
}
