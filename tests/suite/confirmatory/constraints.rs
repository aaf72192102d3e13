//! Fixed and equal parameters in every family.

use approx::assert_abs_diff_eq;
use emboot::models::{
    BernoulliMixture, CategoricalMixture, Columns, Covariance, GaussianMixture, MixedTypeMixture,
    PoissonMixture,
};
use emboot::{Caveat, Em, Hypothesis};
use ndarray::Array2;

use super::{BIOCHEMISTS, assert_as_scipy, estimate, extremes, fitted, numbers, scale, values};
use crate::assert_refused;
use crate::published::{cheating, gss82_table, saxony};

/// Three readers of chest films, in Dayton (1998), Latent Class Scaling Analysis, Table 3.2. The
/// criteria are Mplus's, as printed in UCLA's textbook examples for that book.
#[test]
fn readers_with_equal_error_rates_match_dayton() {
    let patterns = Array2::from_shape_fn((8, 3), |(row, reader)| (row >> (2 - reader)) & 1);
    let model =
        BernoulliMixture::from_counts(&patterns, [1513, 21, 59, 11, 23, 19, 12, 34], 2).unwrap();
    let name = |reader, class| format!("P(item {reader} = 1 | class {class})");
    let alike = [(1, 0), (2, 0), (1, 1), (2, 1)]
        .map(|(reader, class)| Hypothesis::equal(&name(0, class), &name(reader, class)));
    let (free, same) = (fitted(model.clone(), []), fitted(model, alike));
    assert_abs_diff_eq!(free.aic().unwrap(), 1796.286, epsilon = 1e-3);
    assert_abs_diff_eq!(same.aic().unwrap(), 1815.697, epsilon = 1e-3);
    let (test, goodness) = (same.test_against(&free).unwrap(), same.goodness_of_fit().unwrap());
    assert_eq!((test.degrees_of_freedom, goodness.degrees_of_freedom), (4, 4));
    assert_abs_diff_eq!(test.statistic, 19.411 + 8.0, epsilon = 2e-3);
    assert_abs_diff_eq!(goodness.g2, test.statistic, epsilon = 1e-6);
}

#[test]
fn restrictions_identify_three_classes_of_four_items() {
    let fit = fitted(values(3), scale());
    assert_as_scipy(&fit, "scale", str::to_owned);
    assert_eq!(fit.goodness_of_fit().unwrap().degrees_of_freedom, 11);
    assert_eq!(fit.params().probabilities().row(0).to_vec(), [1.0; 4]);
    assert!(fit.on_boundary().unwrap().is_empty());
    let table = fit.estimates(0.95).unwrap();
    assert_eq!(table.rows().iter().filter(|row| row.caveat == Some(Caveat::Fixed)).count(), 16);
    assert!(fit.to_string().contains("1.000 fixed"), "{fit}");
    assert_eq!(fit.test_against(&fitted(values(3), extremes())).unwrap().degrees_of_freedom, 2);
    // The free model has 14 parameters, of which the data determine 13.
    assert_eq!(fit.test_against(&fitted(values(3), [])).unwrap().degrees_of_freedom, 9);
}

#[test]
fn some_categories_of_an_item_match_scipy() {
    let (patterns, counts) = gss82_table();
    let constraints = [
        Hypothesis::equal("P(item 0 = 2 | class 0)", "P(item 0 = 2 | class 1)"),
        Hypothesis::fixed("P(item 3 = 3 | class 0)", 0.01),
        Hypothesis::equal("P(item 3 = 2 | class 1)", "P(item 3 = 3 | class 1)"),
    ];
    let model = CategoricalMixture::from_counts(&patterns, counts, 2).unwrap();
    assert_as_scipy(&fitted(model, constraints), "partial", str::to_owned);
}

#[test]
fn weights_and_rates_match_scipy() {
    let boys = fitted(saxony(2), [Hypothesis::fixed("weights[1]", 0.25)]);
    assert_as_scipy(&boys, "boys", str::to_owned);
    assert_eq!(boys.goodness_of_fit().unwrap().degrees_of_freedom, 10);

    let model = PoissonMixture::new(&numbers(BIOCHEMISTS, &["art", "ment"]), 2).unwrap();
    let constraints = [
        "rate of item 0 in class 0".into(),
        Hypothesis::equal("rate of item 1 in class 0", "rate of item 0 in class 1"),
    ];
    assert_as_scipy(&fitted(model, constraints), "rates", str::to_owned);
}

fn air() -> GaussianMixture {
    let table = numbers(include_str!("../gaussian/data/airquality.csv"), &["Ozone", "Temp"]);
    GaussianMixture::new(&table, 2).unwrap()
}

#[test]
fn means_of_correlated_columns_with_gaps_match_scipy() {
    let constraints = [
        Hypothesis::fixed("mean(column 0 | class 0)", 25.0),
        Hypothesis::equal("mean(column 1 | class 0)", "mean(column 1 | class 1)"),
    ];
    assert_as_scipy(&fitted(air(), constraints), "correlated", str::to_owned);
}

#[test]
fn means_and_variances_match_scipy_in_any_units() {
    let hands = numbers(include_str!("../mixed/peers/students.csv"), &["Wr.Hnd", "NW.Hnd"]);
    let constraints = |variance| {
        [
            Hypothesis::equal("mean(left | class 0)", "mean(right | class 0)"),
            Hypothesis::equal("mean(left | class 1)", "mean(right | class 1)"),
            Hypothesis::equal("variance(left | class 0)", "variance(left | class 1)"),
            Hypothesis::fixed("variance(right | class 0)", variance),
        ]
    };
    let columns = Columns::new().normal("left", hands.column(0)).normal("right", hands.column(1));
    let fit = fitted(MixedTypeMixture::new(&columns, 2).unwrap(), constraints(1.5));
    assert_as_scipy(&fit, "hands", str::to_owned);

    let model = GaussianMixture::new(&(hands / 1e3 + 1e4), 2)
        .unwrap()
        .with_item_names(["left", "right"])
        .unwrap();
    let moved = fitted(model.with_covariance(Covariance::Diagonal).unwrap(), constraints(1.5e-6));
    let [ours, theirs] =
        [estimate(&moved, "variance(left | class 0)"), estimate(&fit, "variance(left | class 0)")];
    assert_abs_diff_eq!(ours.0 * 1e6, theirs.0, epsilon = 1e-5);
    assert_abs_diff_eq!(ours.1.unwrap() * 1e6, theirs.1.unwrap(), epsilon = 1e-5);
}

#[test]
fn equal_matrices_are_the_shared_shape() {
    let entries = ["variance(column 0", "variance(column 1", "covariance(column 0, column 1"];
    let equal = entries.map(|entry| {
        Hypothesis::equal(&format!("{entry} | class 0)"), &format!("{entry} | class 1)"))
    });
    let (tied, shared) = (
        fitted(air(), equal.clone()),
        fitted(air().with_covariance(Covariance::SharedFull).unwrap(), []),
    );
    for seed in 0..10 {
        let again = Em::new().seed(seed).fit(tied.model().clone()).unwrap();
        assert_abs_diff_eq!(again.bic().unwrap(), shared.bic().unwrap(), epsilon = 1e-6);
    }
    let errors =
        [&tied, &shared].map(|fit| fit.standard_errors().unwrap().covariances()[[1, 0, 1]]);
    assert_abs_diff_eq!(errors[0], errors[1], epsilon = 1e-3);
    assert_refused(air().with_constraints(equal[..2].to_vec()), "only as a whole");
}

fn flowers(classes: usize) -> (GaussianMixture, Array2<f64>) {
    let names = ["Sepal.Length", "Sepal.Width", "Petal.Length"];
    let table = numbers(include_str!("../gaussian/data/iris.csv"), &names);
    (
        GaussianMixture::new(&table, classes).unwrap().with_item_names(["a", "b", "c"]).unwrap(),
        table,
    )
}

#[test]
fn zeros_between_groups_of_columns_are_the_model_of_those_groups() {
    let (model, table) = flowers(2);
    let zeros = ["a, b | class 0", "b, c | class 0", "a, b | class 1", "b, c | class 1"];
    let zeros = zeros.map(|pair| Hypothesis::from(format!("covariance({pair})")));
    let column = |data: Columns, at: usize| data.normal(["a", "b", "c"][at], table.column(at));
    let columns = (0..3).fold(Columns::new(), column).correlated(["a", "c"]);
    let (fit, grouped) = (
        fitted(model.clone(), zeros.clone()),
        fitted(MixedTypeMixture::new(&columns, 2).unwrap(), []),
    );
    assert_abs_diff_eq!(fit.bic().unwrap(), grouped.bic().unwrap(), epsilon = 1e-5);
    let errors = |errors: [Option<f64>; 2]| errors[0].unwrap() * errors[1].unwrap();
    let names = [0, 1].map(|class| format!("covariance(a, c | class {class})"));
    let ours = errors(names.each_ref().map(|name| estimate(&fit, name).1));
    assert_abs_diff_eq!(
        ours / errors(names.each_ref().map(|name| estimate(&grouped, name).1)),
        1.0,
        epsilon = 1e-4
    );

    let in_one = fitted(model.clone(), zeros[..2].to_vec());
    assert_eq!(fit.test_against(&in_one).unwrap().degrees_of_freedom, 2);
    assert_refused(model.with_constraints(zeros[..1].to_vec()), "whole groups of columns");
}

/// The mean of n rows then has the fixed covariance over n.
#[test]
fn a_whole_matrix_can_be_fixed() {
    let entries = [
        "variance(a",
        "variance(b",
        "variance(c",
        "covariance(a, b",
        "covariance(a, c",
        "covariance(b, c",
    ];
    let matrix = |values: [f64; 6]| {
        entries
            .into_iter()
            .zip(values)
            .map(|(entry, value)| Hypothesis::fixed(&format!("{entry} | class 0)"), value))
    };
    let (model, table) = flowers(1);
    let fit = fitted(model.clone(), matrix([1.0, 2.0, 3.0, 0.5, 0.7, -0.2]));
    let (mean, error) = estimate(&fit, "mean(b | class 0)");
    assert_abs_diff_eq!(
        [mean, error.unwrap()][..],
        [table.column(1).sum() / 150.0, (2.0f64 / 150.0).sqrt()][..],
        epsilon = 1e-9
    );
    assert_eq!(fit.free_parameters().unwrap(), 3);
    assert_refused(
        model.with_constraints(matrix([1.0, 2.0, 3.0, 5.0, 0.7, -0.2])),
        "as in a covariance",
    );
}

/// With one class, equal items are one binomial sample.
#[test]
fn closed_forms_hold_with_one_free_parameter_or_none() {
    let name = |item| format!("P({item} = 1 | class 0)");
    let fit =
        fitted(values(1), ["B", "C", "D"].map(|item| Hypothesis::equal(&name("A"), &name(item))));
    let (p, (value, error)) = ((171.0 + 108.0 + 111.0 + 67.0) / 864.0, estimate(&fit, &name("D")));
    assert_abs_diff_eq!(value, p, epsilon = 1e-12);
    assert_abs_diff_eq!(error.unwrap(), (p * (1.0 - p) / 864.0).sqrt(), epsilon = 1e-12);

    let halves = ["A", "B", "C", "D"]
        .map(|item| Hypothesis::equal(&name(item), &format!("P({item} = 0 | class 0)")));
    let fit = fitted(values(1), halves);
    assert_abs_diff_eq!(fit.aic().unwrap(), 2.0 * 864.0 * 2f64.ln(), epsilon = 1e-9);
    assert_eq!(fit.goodness_of_fit().unwrap().degrees_of_freedom, 15);
}

#[test]
fn constraints_that_cannot_hold_are_refused() {
    let [a, not_a, b] = ["P(A = 1 | class 0)", "P(A = 0 | class 0)", "P(B = 1 | class 0)"];
    let (fixed, equal) = (Hypothesis::fixed, Hypothesis::equal);
    let cases = [
        (vec![fixed("P(E = 1 | class 0)", 0.5)], "no parameter is named"),
        (vec![fixed(a, 1.5)], "from 0 to 1"),
        (vec![fixed(a, f64::NAN)], "from 0 to 1"),
        (vec![fixed(a, 0.2), fixed(b, 0.3), equal(a, b)], "both 0.2 and 0.3"),
        (vec![fixed(a, 0.2), fixed(not_a, 0.3)], "cannot sum to one"),
        (vec![Hypothesis::linear([(a, 1.0), (b, 1.0)], 1.0)], "name the other category"),
        (vec![fixed(a, 0.0), fixed("P(A = 1 | class 1)", 0.0)], "give row 8 probability zero"),
    ];
    for (constraints, words) in cases {
        assert_refused(values(2).with_constraints(constraints), words);
    }
    assert!(values(2).with_constraints([fixed(a, 0.3), fixed(not_a, 0.7), equal(a, a)]).is_ok());

    let (patterns, counts) = gss82_table();
    let chain = [
        equal("P(item 0 = 1 | class 0)", "P(item 0 = 1 | class 1)"),
        equal("P(item 0 = 2 | class 1)", "P(item 0 = 2 | class 2)"),
    ];
    let model = CategoricalMixture::from_counts(&patterns, counts, 3).unwrap();
    assert_refused(model.with_constraints(chain), "no exact M-step");
    assert_refused(
        cheating(|grade| grade).with_constraints([fixed("weights[0]", 0.5)]),
        "regression",
    );
    let unlike = equal("mean(column 0 | class 0)", "variance(column 0 | class 0)");
    assert_refused(air().with_constraints([unlike]), "not of one kind");

    let model = values(2).with_constraints([fixed(a, 0.9)]).unwrap();
    assert_refused(model.compare_classes(2..=3, &Em::new()), "add them last");
    assert_refused(model.with_groups((0..16).map(|row| row % 2)), "add them last");
}
