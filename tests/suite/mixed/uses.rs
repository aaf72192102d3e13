//! Factors, declared categories, prediction by name, printing and refusals.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use emboot::Em;
use emboot::models::{Columns, MixedTypeMixture, MixedTypeParams, Profile};
use ndarray::array;

use super::fits::fitted;
use super::{Sample, truth};
use crate::{assert_refused, assert_snapshot, rng};

fn regions(sample: &Sample) -> Vec<&'static str> {
    let region =
        |&age: &f64| ["North", "East", "South"][usize::from(age > -0.5) + usize::from(age > 0.5)];
    sample.get("age").iter().map(region).collect()
}

#[test]
fn a_factor_is_its_dummies_against_the_reference() {
    let sample = Sample::new(500, 0.1, 1);
    let regions = regions(&sample);
    let dummy = |level| regions.iter().map(move |&region| region == level);
    let by_hand = sample.items().covariate("e", dummy("East")).covariate("s", dummy("South"));
    let expected = fitted(&by_hand, 2).params().coefficients().unwrap();

    let data = sample.items().factor("region", &regions);
    let declared = data.clone().categories("region", ["West", "North", "East", "South"]);
    for data in [data.clone().reference("region", "North"), declared] {
        let fit = fitted(&data, 2);
        assert_abs_diff_eq!(fit.params().coefficients().unwrap(), expected, epsilon = 1e-6);
        assert_eq!(fit.params().covariate_names(), ["region = East", "region = South"]);
    }
    assert_eq!(fitted(&data, 2).params().covariate_names(), ["region = North", "region = South"]);
}

#[test]
fn new_rows_are_matched_by_name_and_label() {
    let sample = Sample::new(300, 0.1, 2);
    let regions = regions(&sample);
    let fit = fitted(&sample.items().factor("region", &regions).reference("region", "South"), 2);
    let row = (0..300)
        .find(|&row| regions[row] == "North" && sample.party[row].as_deref() == Some("Tory"))
        .unwrap();
    let one = sample.select(&[row]);
    let newcomer = |party, region| {
        let data = Columns::new().factor("region", [region]).categorical("party", [party]);
        let data = ["y", "height", "x", "age"]
            .iter()
            .fold(data, |data, name| data.normal(name, one.get(name)));
        let data = data.binomial("hits", one.get("hits"), one.get("sizes"));
        data.binary("smokes", one.get("smokes")).poisson("visits", one.get("visits"))
    };
    let predict = |party, region| {
        fit.params().predict(&newcomer(party, region).exposures("visits", one.get("sizes")))
    };
    let found = predict("Tory", "North").unwrap().posterior;
    assert_abs_diff_eq!(found.row(0), fit.posterior().row(row), epsilon = 1e-12);

    assert_refused(
        predict("tory", "North"),
        "row 0 of column \"party\" holds \"tory\", which is not",
    );
    assert_refused(predict("Tory", "West"), "row 0 of column \"region\" holds \"West\"");
    assert_refused(predict("Tory", ""), "row 0 of column \"region\" is missing");
    assert_refused(fit.params().predict(&newcomer("Tory", "North")), "needs each row's exposure");
    assert_refused(fit.params().predict(&sample.items()), "\"region\" is not among those given");
    let wrong = Columns::new().normal("visits", [1]);
    assert_refused(fit.params().predict(&wrong), "is `normal`, but must be `poisson`");
}

#[test]
fn rows_with_a_missing_predictor_are_left_out_on_request_and_keep_their_places() {
    let sample = Sample::new(300, 0.1, 5);
    let kept: Vec<usize> = (0..300).filter(|row| row % 10 != 3).collect();
    let complete = sample.select(&kept);
    let ages = |missing: f64| {
        sample
            .get("age")
            .iter()
            .enumerate()
            .map(move |(row, &age)| if row % 10 == 3 { missing } else { age })
    };
    let data = sample.items().covariate("age", ages(f64::NAN));
    assert_refused(MixedTypeMixture::new(&data, 2), "a fit leaves such rows out");

    let data = data.skip_missing_predictors();
    let (fit, expected) = (fitted(&data, 2), fitted(&complete.columns(), 2));
    assert_eq!((fit.model().skipped_rows(), fit.model().rows()), (30, 300));
    assert_relative_eq!(fit.criteria().bic, expected.criteria().bic, max_relative = 1e-10);
    let averaged = sample.items().covariate("age", ages(crate::mean(complete.get("age"))));
    let posterior = expected.params().predict(&averaged).unwrap().posterior;
    assert_abs_diff_eq!(fit.posterior(), posterior, epsilon = 1e-5);
    assert_abs_diff_eq!(
        fit.params().predict(&data).unwrap().posterior,
        fit.posterior(),
        epsilon = 1e-12
    );

    let none = sample.items().covariate("age", vec![f64::NAN; 300]).skip_missing_predictors();
    assert_refused(
        MixedTypeMixture::new(&none, 2),
        "with a missing predictor are left out, is empty",
    );
}

#[test]
fn a_category_is_one_that_is_declared_or_counted() {
    let data = Columns::new().categorical("vote", ["a", "b", "c"]).poisson("n", [1, 2, 3]);
    let fit =
        |data| Em::new().fit(MixedTypeMixture::from_counts(&data, [1, 0, 3], 1).unwrap()).unwrap();
    assert_eq!(fit(data.clone()).params().categories("vote").unwrap(), ["a", "c"]);
    assert_eq!(fit(data.clone()).expected_counts()[1], 0.0);
    let fit = fit(data.categories("vote", ["d", "c", "b", "a"]));
    let share = |label| fit.params().probabilities("vote", label).unwrap()[0];
    assert_eq!(["a", "b", "c", "d"].map(share), [0.25, 0.0, 0.75, 0.0]);
    let error = fit.standard_errors().unwrap().probabilities("vote", "a").unwrap()[0];
    assert_relative_eq!(error, (0.25f64 * 0.75 / 4.0).sqrt(), max_relative = 1e-9);
}

#[test]
fn simulated_columns_can_be_fitted_as_they_are() {
    let sample = Sample::new(3000, 0.0, 3);
    let fit =
        fitted(&sample.items().factor("region", regions(&sample)).reference("region", "South"), 2);
    let given = sample.items().factor("region", regions(&sample));
    let drawn = fit.params().simulate_with(&given, &mut rng(1)).unwrap();
    let model = MixedTypeMixture::new(&drawn.answers, 2).unwrap();
    let again = Em::new().fit_from(model, fit.params().clone()).unwrap();
    let [before, after] = [&fit, &again].map(|fit| fit.params().coefficients().unwrap());
    assert_abs_diff_eq!(before, after, epsilon = 0.4);
    assert_refused(truth().simulate(5, &mut rng(1)), "the number of covariates given is 0");
    assert_refused(
        truth().simulate_with(&Columns::new().covariate("age", [1]), &mut rng(1)),
        "\"hits\" is not among",
    );
}

#[test]
fn a_fit_prints_its_names_and_labels() {
    let sample = Sample::new(500, 0.1, 4);
    let report = fitted(&sample.items().factor("region", regions(&sample)), 2).to_string();
    assert_snapshot(&report[report.find("n = ").unwrap()..], "mixed/report.txt");
}

#[test]
fn columns_that_cannot_be_fitted_are_named() {
    let data = || Columns::new().poisson("n", [1, 5, 2, 7]);
    let refused = |data: Columns, words| assert_refused(MixedTypeMixture::new(&data, 2), words);
    let none = [None::<u8>; 4];
    refused(data().binary("b", none), "column \"b\" is missing in every row");
    refused(data().categorical("b", none), "column \"b\" is missing in every row");
    refused(data().poisson("b", none), "column \"b\" is missing in every row");
    refused(data().binomial("b", [0; 4], [0; 4]), "column \"b\" is missing in every row");
    refused(data().normal("size", none), "size");
    refused(data().normal("size", [3; 4]), "size");
    refused(data().covariate("b", [3; 4]), "column \"b\" is constant");
    refused(data().covariate("b", [1.0, 2.0, f64::NAN, 3.0]), "row 2 of column \"b\" is missing");
    refused(data().factor("b", ["x"; 4]), "column \"b\" has fewer than two levels");
    let factor = || data().factor("b", ["x", "y", "x", "y"]);
    refused(
        factor().reference("b", "z"),
        "has no row at its reference \"z\", only at \"x\", \"y\"",
    );
    refused(
        factor().factor("c", [1, 2, 1, 2]),
        "column \"c\" has a level, \"2\", that is constant",
    );
    refused(Columns::new().categorical("id", 0..300), "column \"id\" has 300 labels");
    refused(Columns::new().covariate("age", [1, 2]), "columns that depend on the class is empty");
}

#[test]
fn parameters_are_refused_by_name() {
    let params = truth();
    assert_refused(params.means("weight"), "\"weight\" is not among those that classes produce");
    assert_refused(params.rates("height"), "is `normal`, but must be `poisson`");
    assert_refused(params.probabilities("party", "Whig"), "has no label \"Whig\", only \"Green\"");
    assert_refused(params.covariances("x", "height"), "is not `correlated` with \"height\"");
    let new = |profile| MixedTypeParams::new(array![1.0], [profile]);
    assert_refused(new(Profile::Poisson("n", array![-1.0])), "column \"n\" has unusable");
    assert_refused(
        new(Profile::Normal("h", array![0.0], array![0.0])),
        "column \"h\" has unusable",
    );
    assert_refused(new(Profile::Binary("b", array![0.5, 0.5])), "the number of classes of \"b\"");
    let model = MixedTypeMixture::new(&Columns::new().poisson("n", [1, 2]), 1).unwrap();
    let start = new(Profile::Poisson("m", array![1.0])).unwrap();
    assert_refused(Em::new().fit_from(model, start), "column \"n\" has another place, kind");
}

#[cfg(feature = "serde")]
#[test]
fn a_mixed_fit_predicts_the_same_after_a_round_trip() {
    let data = Sample::new(200, 0.1, 1).columns();
    let data = data.factor("wave", (0..200).map(|row| row % 3)).reference("wave", 2);
    let fit = Em::new().fit(MixedTypeMixture::new(&data, 2).unwrap()).unwrap();
    let loaded: MixedTypeParams =
        serde_json::from_str(&serde_json::to_string(fit.params()).unwrap()).unwrap();
    assert_eq!(loaded.predict(&data).unwrap(), fit.params().predict(&data).unwrap());
}
