//! Serialised formats. The files in `stored/` must open in every later release.

use approx::assert_abs_diff_eq;
use emboot::Em;
use emboot::models::{
    Bernoulli, BernoulliParams, BinomialParams, Categorical, CategoricalParams, Columns, Family,
    GaussianParams, MixedTypeParams, MixtureParams, PoissonParams, TableFamily,
};
use ndarray::{Array2, array};
use rand::RngExt;
use serde_json::{Value, from_str, to_string, to_value};

use crate::assert_refused;
use crate::published::cheating;

const PARAMS: &str = include_str!("stored/params_v1.json");

#[test]
fn values_round_trip_exactly() {
    let fit = Em::new().fit(cheating(|grade| grade)).unwrap();
    assert_eq!(
        &from_str::<BernoulliParams>(&to_string(fit.params()).unwrap()).unwrap(),
        fit.params()
    );
}

#[test]
fn stored_parameters_score_new_rows() {
    let params: CategoricalParams = from_str(PARAMS).unwrap();
    // The log-odds are 0.5 + 2 (x - 10) / 4, so at x = 9 the priors are equal.
    assert_eq!(params.coefficients().unwrap(), array![[-4.5, 0.5]]);
    let prediction = params.predict_with(&array![[9, 1]], &array![[9.0]]).unwrap();
    assert_abs_diff_eq!(
        prediction.posterior[[0, 0]],
        0.25 * 0.9 / (0.25 * 0.9 + 0.5 * 0.2),
        epsilon = 1e-12
    );
}

#[test]
fn loading_validates() {
    let params = |from, to| {
        from_str::<CategoricalParams>(&PARAMS.replace(from, to)).unwrap_err().to_string()
    };
    assert!(
        params("\"format\": 1", "\"format\": 3, \"codes\": 0").contains("the format version is 3")
    );
    assert!(params("0.9", "1.9").contains("class 0, item 1 is 1.9"));
    assert!(params("[0.5, 2.0]", "[0.5]").contains("the number of coefficients"));
    assert!(from_str::<BinomialParams>(PARAMS).unwrap_err().to_string().contains("not Binomial"));
}

#[test]
fn each_family_of_the_first_format_opens_whole() {
    let bernoulli = BernoulliParams::new(array![0.75, 0.25], array![[0.5, 0.125], [0.75, 1.0]]);
    assert_eq!(from_str(include_str!("stored/bernoulli_v1.json")).ok(), Some(bernoulli.unwrap()));
    let binomial = BinomialParams::new(array![0.75, 0.25], array![0.5, 0.125]).unwrap();
    let binomial = binomial.with_coefficients(array![[-1.0, 2.0]]);
    assert_eq!(from_str(include_str!("stored/binomial_v1.json")).ok(), Some(binomial.unwrap()));
    let coded = CategoricalParams::new(array![1.0], vec![array![[0.5, 0.375, 0.125]]]);
    assert_eq!(from_str(include_str!("stored/categorical_v1.json")).ok(), Some(coded.unwrap()));
}

/// Opens a sample of the newest format, and checks that it is written back whole.
#[track_caller]
fn opened<F: Family>(text: &str) -> MixtureParams<F> {
    let params = from_str(text).unwrap();
    assert_eq!(to_value(&params).unwrap(), from_str::<Value>(text).unwrap());
    params
}

#[test]
fn each_family_of_the_second_format_opens_whole() {
    let bernoulli: BernoulliParams = opened(include_str!("stored/bernoulli_v2.json"));
    assert_eq!(bernoulli.probabilities(), array![[0.5], [0.75]]);
    assert_eq!([bernoulli.item_names(), bernoulli.covariate_names()], [["lied"], ["grade"]]);
    let binomial: BinomialParams = opened(include_str!("stored/binomial_v2.json"));
    assert_eq!(binomial.probabilities(), array![0.125]);
    let coded: CategoricalParams = opened(include_str!("stored/categorical_v2.json"));
    assert_eq!(coded.probabilities()[0], array![[0.5, 0.375, 0.125]]);
    let poisson: PoissonParams = opened(include_str!("stored/poisson_v2.json"));
    assert_eq!(poisson.rates(), array![[0.0, 2e6], [1.5, 3.0]]);
    assert_refused(poisson.predict(&array![[1, 2]]), "the fit had exposures");
    let gaussian: GaussianParams = opened(include_str!("stored/gaussian_v2.json"));
    assert_eq!(gaussian.means(), array![[0.0, 1.0], [5.0, 6.0]]);
    assert_eq!(gaussian.covariances(), array![[[2.0, 0.5], [0.5, 1.0]], [[2.0, 0.5], [0.5, 1.0]]]);
}

const MIXED: &str = include_str!("stored/mixed_type_v2.json");

#[test]
fn stored_columns_predict_by_name_and_label() {
    let params: MixedTypeParams = opened(MIXED);
    assert_eq!(params.covariances("x", "y").unwrap(), array![0.5, -0.25]);
    assert_eq!(params.rates("visits").unwrap(), array![1.0, 4.0]);
    let none = [None::<f64>];
    let data = Columns::new().factor("region", ["North"]).categorical("party", ["Green"]);
    let data = data.poisson("visits", none).exposures("visits", [1]);
    let posterior = params.predict(&data.normal("x", none).normal("y", none)).unwrap().posterior;
    // In the North the log-odds are -1 + 1.
    assert_abs_diff_eq!(posterior[[0, 0]], 0.75 / (0.75 + 0.5), epsilon = 1e-12);
}

#[test]
fn loading_validates_columns_and_names() {
    let changes = [
        ("\"name\": \"y\"", "\"name\": \"x\"", "column \"x\" is given twice"),
        ("\"Labour\"", "\"green\"", "differ only by letter case"),
        ("\"kind\": \"poisson\"", "\"kind\": \"factor\"", "predicts the class"),
        ("\"exposure\": 2.0", "\"exposure\": -2.0", "the usual exposure is -2"),
        ("-0.25", "-9.0", "positive definite"),
        ("4.0", "-4.0", "column \"visits\" has unusable parameters"),
        ("\"South\", ", "\"South\", \"East\", ", "the number of columns of the terms is 2"),
        ("[\"party\", ", "[", "the number of item names is 3"),
    ];
    for (from, to, words) in changes {
        let message =
            from_str::<MixedTypeParams>(&MIXED.replace(from, to)).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

/// Formats such as bincode write a struct as its fields in order.
#[test]
fn fields_without_names_open_in_both_formats() {
    let first = r#"[1, "binomial", [[0, 1]], [1.0], [[0.875, 0.125]], null]"#;
    let second =
        r#"[2, "binomial", [[0, 1]], [1.0], [[0.875, 0.125]], null, [], null, ["hit"], [], []]"#;
    let [first, second] = [first, second].map(|text| from_str::<BinomialParams>(text).unwrap());
    assert_eq!((&first, &*second.item_names()[0]), (&second, "hit"));
}

/// The path of every value inside `value`.
fn paths(value: &Value, path: String, all: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        paths(inner, format!("{path}/{key}"), all);
    }
    for (index, inner) in value.as_array().into_iter().flatten().enumerate() {
        paths(inner, format!("{path}/{index}"), all);
    }
    all.push(path);
}

#[test]
fn damaged_parameters_are_refused_or_usable() {
    fn damage<F: TableFamily>(text: &str) -> [usize; 2] {
        let (whole, mut all, mut counts) = (from_str::<Value>(text).unwrap(), Vec::new(), [0; 2]);
        paths(&whole, String::new(), &mut all);
        let odd = serde_json::json!([
            0,
            1,
            2,
            -1,
            0.5,
            1e149,
            -1e308,
            5e-324,
            u64::MAX,
            null,
            "",
            [],
            [[]],
            {}
        ]);
        let (odd, rng) = (odd.as_array().unwrap(), &mut crate::rng(1));
        for _ in 0..crate::seeded(1_000).cases {
            let mut damaged = whole.clone();
            for _ in 0..rng.random_range(1..=2) {
                if let Some(place) = damaged.pointer_mut(&all[rng.random_range(0..all.len())]) {
                    *place = odd[rng.random_range(0..odd.len())].clone();
                }
            }
            let opened = from_str::<MixtureParams<F>>(&damaged.to_string());
            counts[usize::from(opened.is_ok())] += 1;
            let Ok(params) = opened else { continue };
            let (table, covariates) =
                (Array2::<u8>::zeros((2, params.items())), array![[1.0], [-9.0]]);
            let simulated = params.simulate_with(&covariates, rng).map(|drawn| drawn.classes).ok();
            let predicted =
                (params.predict(&table).ok(), params.predict_with(&table, &covariates).ok());
            crate::assert_no_nan((&params, simulated, predicted));
        }
        counts
    }
    let counts = [
        damage::<Categorical>(PARAMS),
        damage::<Bernoulli>(include_str!("stored/bernoulli_v2.json")),
        damage::<Categorical>(include_str!("stored/categorical_v2.json")),
    ];
    assert!(counts.as_flattened().iter().all(|&count| count >= 10), "{counts:?}");
}
