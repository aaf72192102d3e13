//! Counts, and tables of several kinds of column.

mod columns;
mod fits;
mod imputation;
mod peers;
mod poisson;
mod robustness;
mod uses;

use emboot::models::{Columns, MixedTypeParams, Profile};
use ndarray::array;
use rand::RngExt;

use crate::{normals, rng};

/// Two classes, with every kind of column and a covariate.
fn truth() -> MixedTypeParams {
    let covariances = array![[[1.0, 0.6], [0.6, 2.0]], [[1.5, -0.5], [-0.5, 1.0]]];
    let shares = array![[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]];
    let profiles = [
        Profile::Poisson("visits", array![1.0, 2.5]),
        Profile::Binary("smokes", array![0.25, 0.625]),
        Profile::Categorical("party", vec!["Green", "Labour", "Tory"], shares),
        Profile::Normal("height", array![170.0, 178.0], array![36.0, 49.0]),
        Profile::Binomial("hits", array![0.25, 0.5]),
        Profile::Correlated(vec!["x", "y"], array![[0.0, 0.0], [1.0, 1.0]], covariances),
    ];
    let params = MixedTypeParams::new(array![0.75, 0.25], profiles).unwrap();
    params.with_coefficients(array![[-1.0, 0.5]]).unwrap().with_covariate_names(["age"]).unwrap()
}

/// Rows drawn from [`truth`], as plain lists, with a share of the answers missing.
struct Sample {
    numbers: Vec<(&'static str, Vec<f64>)>,
    party: Vec<Option<String>>,
}

impl Sample {
    fn new(rows: usize, missing: f64, seed: u64) -> Self {
        let rng = &mut rng(seed);
        let (age, sizes) = (normals(rows, rng), (0..rows).map(|row| (1 + row % 4) as f64));
        let given = Columns::new().covariate("age", &age).poisson("visits", vec![0; rows]);
        let given = given.exposures("visits", sizes.clone());
        let given = given.binomial("hits", vec![0; rows], sizes.clone());
        let drawn = truth().simulate_with(&given, rng).unwrap().answers;

        let mut numbers = vec![("age", age), ("sizes", sizes.collect())];
        for name in ["visits", "smokes", "height", "hits", "x", "y"] {
            let cells = drawn.numbers(name).unwrap().iter();
            let kept = cells.map(|&cell| if rng.random_bool(missing) { f64::NAN } else { cell });
            numbers.push((name, kept.collect()));
        }
        let party = drawn.labels("party").unwrap().into_iter();
        let party =
            party.map(|label| label.filter(|_| !rng.random_bool(missing)).map(String::from));
        Self { numbers, party: party.collect() }
    }

    fn get(&self, name: &str) -> &[f64] {
        &self.numbers.iter().find(|column| column.0 == name).unwrap().1
    }

    fn select(&self, rows: &[usize]) -> Self {
        let select = |cells: &[f64]| rows.iter().map(|&row| cells[row]).collect();
        Self {
            numbers: self.numbers.iter().map(|(name, cells)| (*name, select(cells))).collect(),
            party: rows.iter().map(|&row| self.party[row].clone()).collect(),
        }
    }

    fn items(&self) -> Columns {
        Columns::new()
            .poisson("visits", self.get("visits"))
            .exposures("visits", self.get("sizes"))
            .binary("smokes", self.get("smokes"))
            .categorical("party", &self.party)
            .normal("height", self.get("height"))
            .binomial("hits", self.get("hits"), self.get("sizes"))
            .normal("x", self.get("x"))
            .normal("y", self.get("y"))
            .correlated(["x", "y"])
    }

    fn columns(&self) -> Columns {
        self.items().covariate("age", self.get("age"))
    }
}
