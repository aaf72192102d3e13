//! When one start is enough, and when it is not.

use emboot::models::Covariance;
use emboot::{Em, Error, RandomStart};
use ndarray::{Array2, array};
use rand::RngExt;

use super::{fitted, model, noise, table};
use crate::{assert_refused, rng};

/// Groups take turns among the rows. Their centres have the standard deviation `spread`.
fn groups(rows: usize, columns: usize, count: usize, spread: f64, seed: u64) -> Array2<f64> {
    let (mut table, centres) = (noise(rows, columns, seed), noise(count, columns, !seed) * spread);
    table.indexed_iter_mut().for_each(|((row, at), cell)| *cell += centres[[row % count, at]]);
    table
}

#[test]
fn classes_far_apart_take_one_start_in_every_shape() {
    for (rows, shape) in [600, 9_000].into_iter().flat_map(|n| Covariance::ALL.map(|it| (n, it))) {
        let fit = fitted(&groups(rows, 4, 3, 10.0, 1), 3, shape);
        assert_eq!((fit.search().starts, fit.search().cut_short), (1, false), "{rows} {shape}");
        let classes = fit.modal_classes();
        assert!((3..rows).all(|row| classes[row] == classes[row % 3]));
    }
}

#[test]
fn doubtful_tables_are_searched() {
    let mut stray = groups(300, 2, 2, 10.0, 1);
    stray.row_mut(0).scaled_add(8.0, &array![1.0, -1.0]);
    let (too_few, too_many) = (groups(600, 3, 4, 10.0, 2), groups(600, 3, 2, 10.0, 2));
    for (rows, classes) in [(stray, 2), (too_few, 3), (too_many, 3), (table("crabs"), 4)] {
        assert!(fitted(&rows, classes, Covariance::Full).search().starts > 1);
    }
}

#[test]
fn a_long_search_never_beats_an_evident_start() {
    let (rng, mut evident) = (&mut rng(5), 0);
    for seed in 0..60 {
        let (columns, count) = (rng.random_range(1..5), rng.random_range(2..5));
        let shear = Array2::eye(columns) + noise(columns, columns, seed + 100) * 0.5;
        let rows = groups(240, columns, count, rng.random_range(2.0..12.0), seed).dot(&shear);
        let model = model(&rows, rng.random_range(count - 1..=count), Covariance::Full);
        let Some(start) = model.evident_start(rng) else { continue };
        let [short, long] =
            [Em::new().fit_from(model.clone(), start), Em::new().starts(30).fit(model)];
        assert!(short.unwrap().log_likelihood() > long.unwrap().log_likelihood() - 1e-4, "{seed}");
        evident += 1;
    }
    assert!(evident >= 15, "{evident}");
}

#[test]
fn a_collinear_column_is_named_by_the_first_start() {
    let mut rows = groups(5_000, 4, 3, 1.0, 3);
    let total = rows.dot(&array![1.0, 1.0, 1.0, 0.0]);
    rows.column_mut(3).assign(&total);
    let result = Em::new().fit(model(&rows, 3, Covariance::Full));
    assert!(matches!(result, Err(Error::DegenerateColumn { .. })));
    assert_refused(result, "column 3 is collinear");
}
