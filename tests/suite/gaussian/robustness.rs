//! Units, ties, ranks and bad input.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use emboot::models::{Covariance, GaussianMixture, GaussianParams};
use emboot::{Em, EmModel};
use ndarray::{Array2, Axis, Slice, array, concatenate};
use proptest::prelude::*;
use rand::RngExt;

use super::{fitted, model, noise, table, truth};
use crate::{assert_no_nan, assert_refused, awkward, rng, seeded};

#[test]
fn units_and_offsets_change_nothing() {
    for (name, classes) in [("iris", 3), ("airquality", 2)] {
        let rows = table(name);
        let seen = rows.iter().filter(|cell| !cell.is_nan()).count() as f64;
        for shape in Covariance::ALL {
            let plain = fitted(&rows, classes, shape);
            for (factor, offset) in [(1e-4, 0.0), (1.0, 1e9), (1e40, 0.0), (1e-40, -1e-35)] {
                println!("{name} {shape} {factor} {offset}");
                let fit = fitted(&(&rows * factor + offset), classes, shape);
                let (ours, theirs) = (fit.params(), plain.params());
                assert_abs_diff_eq!(
                    fit.log_likelihood() + seen * f64::ln(factor),
                    plain.log_likelihood(),
                    epsilon = 1e-4
                );
                assert_relative_eq!(
                    (&ours.means() - offset) / factor,
                    theirs.means(),
                    max_relative = 1e-4
                );
                assert_relative_eq!(
                    ours.variances() / factor / factor,
                    theirs.variances(),
                    max_relative = 1e-4
                );
                let [ours, theirs] =
                    [&fit, &plain].map(|fit| fit.standard_errors().unwrap().variances());
                assert_relative_eq!(ours / factor / factor, theirs, max_relative = 1e-3);
            }
        }
    }
}

#[test]
fn each_column_may_have_its_own_unit_and_rows_any_order_or_type() {
    let rows = table("crabs");
    let plain = fitted(&rows, 4, Covariance::Full);
    let scaled = fitted(&(&rows * &array![1e-8, 1e8, -1.0, 1e-3, 1e3]), 4, Covariance::Full);
    assert_abs_diff_eq!(scaled.log_likelihood(), plain.log_likelihood(), epsilon = 1e-6);

    let reversed = rows.slice_axis(Axis(0), Slice::new(0, None, -1));
    let lists = reversed.rows().into_iter().map(|row| row.mapv(Some).to_vec());
    let fit = Em::new().fit(GaussianMixture::from_rows(lists, 4).unwrap()).unwrap();
    assert_eq!(fit.params(), plain.params());
}

#[test]
fn tight_classes_far_apart_keep_their_digits() {
    for (shape, spread) in
        Covariance::ALL.into_iter().flat_map(|shape| [(shape, 1.0), (shape, 1e-3)])
    {
        let (near, far) = (noise(120, 2, 1) * spread, noise(80, 2, 2) * spread + 1e7);
        let fit = fitted(&concatenate![Axis(0), near, far], 2, shape);
        let mut expected = ndarray::stack![
            Axis(0),
            near.var_axis(Axis(0), 0.0),
            (far - 1e7).var_axis(Axis(0), 0.0)
        ];
        if shape.to_string().contains("shared") {
            let pooled = array![0.6, 0.4].dot(&expected);
            expected.assign(&pooled);
        }
        if shape.to_string().contains("spherical") {
            let average = expected.mean_axis(Axis(1)).unwrap();
            expected.assign(&average.insert_axis(Axis(1)));
        }
        assert_relative_eq!(fit.params().variances(), expected, max_relative = 1e-9);
        assert!(fit.is_identified().unwrap());
    }
}

#[test]
fn ties_give_a_sound_fit_or_name_the_column() {
    let rng = &mut rng(3);
    let ratings = Array2::from_shape_fn((300, 3), |_| f64::from(rng.random_range(1..=5)));
    let repeated = concatenate![Axis(0), noise(100, 2, 4), Array2::from_elem((30, 2), 0.0)];
    let mut sound = 0;
    for (rows, shape) in [&ratings, &repeated]
        .into_iter()
        .flat_map(|rows| Covariance::ALL.map(|shape| (rows, shape)))
    {
        match Em::new().fit(model(rows, 3, shape)) {
            Ok(fit) => {
                assert!(fit.params().variances().iter().all(|&variance| variance > 1e-6), "{fit}");
                sound += 1;
            }
            Err(error) => assert!(error.to_string().contains("column"), "{error}"),
        }
    }
    assert!(sound >= 6, "a shared covariance cannot collapse here");
}

#[test]
fn a_column_or_a_class_without_rank_is_named() {
    let rows = table("faithful");
    let with =
        |extra: ndarray::Array1<f64>| concatenate![Axis(1), rows, extra.insert_axis(Axis(1))];
    assert_refused(GaussianMixture::new(&with(vec![0.1; 272].into()), 2), "column 2 is constant");
    assert_refused(
        GaussianMixture::new(&with(vec![f64::NAN; 272].into()), 2),
        "column 2 is missing in every row",
    );

    let collinear = with(rows.dot(&array![0.3, -1.7]) + 5.0);
    for (classes, shape) in
        [(1, Covariance::Full), (2, Covariance::Full), (2, Covariance::SharedFull)]
    {
        let named = model(&collinear, classes, shape).with_item_names(["a", "b", "total"]).unwrap();
        assert_refused(
            Em::new().fit(named),
            "total is collinear with earlier columns in every class",
        );
    }
    assert!(fitted(&collinear, 2, Covariance::Diagonal).converged());

    let wide = noise(30, 40, 5);
    assert_refused(Em::new().fit(model(&wide, 2, Covariance::Full)), "distinct rows");
    assert!(fitted(&wide, 2, Covariance::Diagonal).converged());
}

#[test]
fn a_column_that_one_class_never_has_leaves_the_classes_alone() {
    for (shape, gap) in
        [(Covariance::Full, 4.0), (Covariance::Diagonal, 4.0), (Covariance::Diagonal, 8.0)]
    {
        let (mut without, with) = (noise(180, 3, 6), noise(120, 3, 7) + gap);
        without.column_mut(2).fill(f64::NAN);
        let fit = fitted(&concatenate![Axis(0), without, with], 2, shape);
        assert_abs_diff_eq!(fit.params().weights()[0], 0.6, epsilon = 0.01);
        // The class that lacks the column takes that of all rows.
        let (mean, variance) = (with.column(2).mean().unwrap(), with.column(2).var(0.0));
        assert_relative_eq!(fit.params().means()[[0, 2]], mean, max_relative = 1e-9);
        assert_relative_eq!(fit.params().variances()[[0, 2]], variance, max_relative = 1e-9);
        assert_relative_eq!(fit.params().variances()[[1, 2]], variance, max_relative = 0.03);
    }
}

#[test]
fn thousands_of_columns_fit_in_a_simple_shape() {
    let (near, far) = (noise(12, 7_000, 8), noise(8, 7_000, 9) + 3.0);
    let wide = GaussianMixture::new(&concatenate![Axis(0), near, far], 2).unwrap();
    assert_refused(Em::new().fit(wide.clone()), "with a full covariance of 7000 columns");
    let shapes = [Covariance::SharedFull, Covariance::Spherical];
    let comparison = wide.compare_covariances([2], shapes, &Em::new().starts(4)).unwrap();
    assert_eq!(comparison.failures().len(), 1);
    let means = comparison.best_by_bic().params().means();
    assert_abs_diff_eq!(means.row(1), far.mean_axis(Axis(0)).unwrap(), epsilon = 1e-9);
}

#[test]
fn any_parameters_give_finite_figures_or_an_error() {
    let numbers = |count| prop::collection::vec(awkward(-3.0..3.0), count);
    let scored = std::cell::Cell::new(0);
    proptest!(seeded(300), |(means in numbers(4), roots in numbers(6), cells in numbers(6))| {
        let matrix = |r: &[f64]| [[r[0] * r[0], r[0] * r[1]], [r[0] * r[1], r[1] * r[1] + r[2] * r[2]]];
        let covariances = ndarray::arr3(&[matrix(&roots), matrix(&roots[3..])]);
        let means = Array2::from_shape_vec((2, 2), means).unwrap();
        if let Ok(params) = GaussianParams::new(array![0.3, 0.7], means, covariances) {
            let mut rows = Array2::from_shape_vec((3, 2), cells).unwrap();
            rows[[0, 0]] = f64::NAN;
            assert_no_nan((params.impute(&rows).ok(), params.simulate(3, &mut rng(1)).unwrap()));
            if let Ok(prediction) = params.predict(&rows) {
                assert_no_nan(prediction);
                scored.set(scored.get() + 1);
            }
        }
    });
    assert!(scored.get() > 100, "{scored:?}");
}

#[test]
fn bad_tables_and_parameters_are_refused_by_place() {
    assert_refused(
        GaussianMixture::new(&array![[1.0, 2.0], [3.0, f64::INFINITY]], 1),
        "row 1, column 1 is inf",
    );
    assert_refused(GaussianMixture::new(&Array2::<f64>::zeros((0, 2)), 1), "empty");
    assert_refused(
        GaussianMixture::new(&array![[1e-70], [2e-70]], 1),
        "standard deviation of column 0",
    );
    assert_refused(
        GaussianMixture::from_rows([vec![1, 2], vec![3]], 1),
        "the length of row 1 is 1",
    );
    assert_refused(
        GaussianMixture::from_counts(&array![[1], [2]], [1, -1], 1),
        "the count of row 1",
    );
    assert_refused(truth().predict(&array![[1.0]]), "the number of columns is 1");

    let one = |matrix: [[f64; 2]; 2]| {
        GaussianParams::new(array![1.0], array![[0.0, 0.0]], ndarray::arr3(&[matrix]))
    };
    assert_refused(one([[1.0, 0.5], [0.4, 1.0]]), "symmetric");
    assert_refused(one([[1.0, 2.0], [2.0, 1.0]]), "positive definite");
    assert_refused(one([[1.0, 0.0], [0.0, -1.0]]), "the variance of column 1 is -1");
    assert_refused(one([[1.0, 0.0], [f64::NAN, 1.0]]), "NaN");
    let diagonal = model(&table("faithful"), 2, Covariance::Diagonal);
    assert_eq!(diagonal.log_likelihood(&truth()), f64::NEG_INFINITY);
    assert_refused(
        Em::new().fit_from(diagonal, truth()),
        "[0, 1, 0] is 0.6, but must be 0 in a diagonal",
    );
}

#[test]
fn any_table_gives_finite_figures_or_an_error() {
    let tables = (1..4usize, 1..40usize).prop_flat_map(|(width, rows)| {
        let cell = prop_oneof![8 => -3.0..3.0, 2 => Just(1.0), 1 => awkward(-1e3..1e3)];
        (Just(width), prop::collection::vec(cell, width * rows), 1..4usize, 0..6usize)
    });
    let fits = std::cell::Cell::new(0);
    proptest!(seeded(200), |((width, cells, classes, shape) in tables)| {
        let rows = Array2::from_shape_vec((cells.len() / width, width), cells).unwrap();
        let model = GaussianMixture::new(&rows, classes).and_then(|model| model.with_covariance(Covariance::ALL[shape]));
        match model.and_then(|model| if classes == 2 { Em::new() } else { Em::new().starts(6) }.fit(model)) {
            Ok(fit) => {
                prop_assert!(fit.log_likelihood().is_finite() && !fit.to_string().contains("NaN"));
                prop_assert!(fit.params().variances().iter().all(|&variance| variance > 0.0));
                prop_assert!(fit.posterior().iter().all(|share| (0.0..=1.0).contains(share)));
                assert_no_nan(fit.impute());
                fits.set(fits.get() + 1);
            }
            Err(error) => {
                let text = error.to_string();
                prop_assert!(text.contains("column") || text.contains("distinct rows"), "{text}");
            }
        }
    });
    assert!(fits.get() > 100, "{}", fits.get());
}
