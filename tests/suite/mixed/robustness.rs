//! Any columns, counts or stored text give finite figures or an error.

use emboot::models::{Columns, Family, MixedTypeMixture, Mixture, PoissonMixture, PoissonParams};
use emboot::{Em, Fit};
use ndarray::{Array1, Array2};
use proptest::prelude::*;

use super::fits::fitted;
use crate::{assert_no_nan, awkward, normals, rng, seeded};

/// Small whole numbers, which suit every kind of column, and now and then any other.
fn cells(count: usize) -> impl Strategy<Value = Vec<f64>> {
    let usual = (0..4u8).prop_map(f64::from);
    prop::collection::vec(
        prop_oneof![20 => usual, 2 => Just(f64::NAN), 1 => awkward(Just(1e6))],
        count,
    )
}

fn exercise<F: Family>(fit: &Fit<Mixture<F>>) {
    assert!(fit.log_likelihood().is_finite());
    assert_no_nan((fit.to_string(), fit.posterior(), fit.impute(), fit.estimates(0.95).ok()));
}

/// A column of each of `kinds`, from as many stretches of `cells`.
fn columns(kinds: &[u8], cells: &[f64], rows: usize) -> Columns {
    let (mut data, mut normal, mut parent) = (Columns::new(), Vec::new(), None);
    for (at, (kind, own)) in kinds.iter().zip(cells.chunks(rows)).enumerate() {
        let (name, sizes) = (at.to_string(), own.iter().rev().map(|size| (size + 3.0).max(3.0)));
        let noisy = own.iter().zip(normals(rows, &mut rng(at as u64))).map(|(a, b)| a + b);
        data = match kind % 8 {
            0 => data.binary(&name, own.iter().map(|cell| cell % 2.0)),
            1 => data.categorical(&name, own),
            2 => data.binomial(&name, own, sizes),
            3 => data.poisson(&name, own).exposures(&name, sizes),
            4 => data.covariate(&name, noisy).skip_missing_predictors(),
            5 => data.factor(&name, own).skip_missing_predictors(),
            _ => data.normal(&name, noisy),
        };
        match (kind, &parent) {
            (0 | 1, _) => parent = Some(name),
            (6 | 7, _) => normal.push(name),
            (8..=11 | 14, Some(parent)) => data = data.depends_on(&name, parent),
            _ => {}
        }
    }
    data.correlated(normal)
}

fn tables() -> impl Strategy<Value = (Columns, usize)> {
    (1..5usize, 1..50usize, 1..4usize).prop_flat_map(|(width, rows, classes)| {
        (prop::collection::vec(0..15u8, width), cells(width * rows))
            .prop_map(move |(kinds, cells)| (columns(&kinds, &cells, rows), classes))
    })
}

#[test]
fn any_columns_give_finite_figures_or_an_error() {
    let fits = std::cell::Cell::new(0);
    proptest!(seeded(200), |((data, classes) in tables())| {
        if let Ok(fit) = MixedTypeMixture::new(&data, classes).and_then(|model| Em::new().starts(3).fit(model)) {
            exercise(&fit);
            assert_no_nan((fit.params().predict(&data).ok(), fit.params().impute(&data).ok()));
            fits.set(fits.get() + 1);
        }
    });
    assert!(fits.get() > 80, "{}", fits.get());
}

#[test]
fn any_counts_and_rates_give_finite_figures_or_an_error() {
    let tables = (1..4usize, 1..25usize).prop_flat_map(|(width, rows)| {
        let sizes =
            prop::collection::vec(prop_oneof![3 => 0.1..9.0, 1 => awkward(Just(1.0))], rows);
        (cells(width * rows), sizes, prop::collection::vec(awkward(0.0..9.0), 2 * width), 1..4usize)
    });
    let (fits, scored) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    proptest!(seeded(200), |((cells, sizes, rates, classes) in tables)| {
        let counts = Array2::from_shape_vec((sizes.len(), rates.len() / 2), cells).unwrap();
        if let Ok(fit) = PoissonMixture::new((&counts, &sizes), classes).and_then(|model| Em::new().starts(3).fit(model)) {
            exercise(&fit);
            fits.set(fits.get() + 1);
        }
        let rates = Array2::from_shape_vec((2, counts.ncols()), rates).unwrap();
        if let Ok(params) = PoissonParams::new(Array1::from_elem(2, 0.5), rates) {
            let drawn = params.simulate_with(&sizes, None, &mut rng(1)).ok();
            assert_no_nan((params.predict((&counts, &sizes)).ok(), drawn));
            scored.set(scored.get() + 1);
        }
    });
    assert!(fits.get() > 100 && scored.get() > 100, "{fits:?} {scored:?}");
}

#[cfg(feature = "serde")]
#[test]
fn stored_columns_with_any_value_changed_are_usable_or_refused() {
    use emboot::models::MixedTypeParams;
    use rand::RngExt;
    use serde_json::{Value, json};

    fn leaves(value: &mut Value) -> Vec<&mut Value> {
        match value {
            Value::Array(all) => all.iter_mut().flat_map(leaves).collect(),
            Value::Object(all) => all.values_mut().flat_map(leaves).collect(),
            leaf => vec![leaf],
        }
    }
    let rng = &mut rng(1);
    let cells: Vec<f64> = (0..1_800).map(|_| rng.random_range(0..4).into()).collect();
    let data = columns(&[0, 11, 14, 1, 2, 3, 5, 6, 7], &cells, 200);
    let stored = serde_json::to_value(fitted(&data, 2).params()).unwrap();
    let others = json!([
        null,
        true,
        false,
        0,
        1,
        -1,
        1e-300,
        1e129,
        1e300,
        4_000_000_000u32,
        "",
        "0",
        "1",
        "normal",
        "binary",
        "poisson",
        "binomial",
        "categorical",
        "factor",
        []
    ]);
    let opened = std::cell::Cell::new(0);
    proptest!(seeded(600), |(changes in prop::collection::vec((any::<prop::sample::Index>(), 0..20usize), 1..3))| {
        let mut stored = stored.clone();
        for (place, other) in changes {
            let mut leaves = leaves(&mut stored);
            let at = place.index(leaves.len());
            *leaves[at] = others[other].clone();
        }
        if let Ok(params) = serde_json::from_value::<MixedTypeParams>(stored) {
            assert_no_nan((params.predict(&data).ok(), params.impute(&data).ok()));
            assert_no_nan(params.simulate_with(&data, &mut crate::rng(1)).ok());
            assert_no_nan((params.variances("8").ok(), params.given("0", 1).ok()));
            opened.set(opened.get() + 1);
        }
    });
    assert!(opened.get() > 40, "{opened:?}");
}

#[test]
fn a_column_may_depend_on_a_level_that_one_class_never_has() {
    let (rng, class) = (&mut rng(2), |row: usize| (row % 2) as f64);
    let shifted = |rng: &mut _| (0..).zip(normals(300, rng)).map(|(row, z)| z + 4.0 * class(row));
    let employed: Vec<bool> = (0..300).map(|row| row % 4 == 1).collect();
    let hours = normals(300, rng);
    let data = Columns::new().normal("a", shifted(rng)).normal("b", shifted(rng));
    let data = data.binary("employed", &employed).normal("hours", &hours);
    let fit = fitted(&data.depends_on("hours", "employed"), 2);
    let class = fit.modal_classes()[1];
    let own = (1..300).step_by(4).map(|row| hours[row]).sum::<f64>() / 75.0;
    let found = fit.params().given("employed", true).unwrap().means("hours").unwrap()[class];
    assert!((found - own).abs() < 0.02 && (fit.params().weights()[0] - 0.5).abs() < 0.01, "{fit}");
}
