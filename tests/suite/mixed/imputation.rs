//! Imputed cells against their closed forms.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use emboot::Em;
use emboot::models::{
    BernoulliMixture, BinomialMixture, CategoricalMixture, Columns, GaussianMixture,
};
use ndarray::{Array1, array};

use super::fits::fitted;
use super::{Sample, truth};

#[test]
fn each_kind_of_cell_has_its_mean_and_variance_over_the_classes() {
    let none = [None::<f64>];
    let data = Columns::new().covariate("age", [1.0]).normal("x", [2.0]).normal("y", none);
    let data = data.poisson("visits", none).exposures("visits", [3]).binomial("hits", none, [8]);
    let data = data.binary("smokes", none).categorical("party", none).normal("height", none);
    let (params, imputed) = (truth(), truth().impute(&data).unwrap());

    let joint = array![(-2f64).exp(), (-0.5 - 1.0 / 3f64).exp() / 1.5f64.sqrt()];
    let posterior = &joint / joint.sum();
    let assert_cell = |name: &str, means: Array1<f64>, variances: Array1<f64>| {
        let at = [0, params.item_names().iter().position(|own| own == name).unwrap()];
        let mean = posterior.dot(&means);
        assert_relative_eq!(imputed.values[at], mean, max_relative = 1e-12);
        let variance = posterior.dot(&(variances + (means - mean).pow2()));
        assert_relative_eq!(imputed.variances[at], variance, max_relative = 1e-12, epsilon = 1e-30);
    };
    assert_cell("visits", array![3.0, 7.5], array![3.0, 7.5]);
    assert_cell("smokes", array![0.25, 0.625], array![0.25 * 0.75, 0.625 * 0.375]);
    assert_cell("height", array![170.0, 178.0], array![36.0, 49.0]);
    assert_cell("hits", array![2.0, 4.0], array![1.5, 2.0]);
    assert_cell("x", array![2.0, 2.0], array![0.0, 0.0]);
    assert_cell("y", array![1.2, 1.0 - 0.5 / 1.5], array![2.0 - 0.36, 1.0 - 0.25 / 1.5]);

    let shares = posterior.dot(&array![[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]]);
    assert_relative_eq!(
        imputed.probabilities[&(0, 2)][..],
        shares.to_vec()[..],
        max_relative = 1e-12
    );
    assert_eq!((imputed.values[[0, 2]], imputed.probabilities.len()), (2.0, 1));
    assert_abs_diff_eq!(imputed.variances[[0, 2]], 1.0 - shares.dot(&shares), epsilon = 1e-12);
}

#[test]
fn a_fit_fills_its_own_rows_in_their_order() {
    let sample = Sample::new(700, 0.2, 1);
    let fit = fitted(&sample.columns(), 2);
    let imputed = fit.impute();
    assert_abs_diff_eq!(
        imputed.values,
        fit.params().impute(&sample.columns()).unwrap().values,
        epsilon = 1e-9
    );
    for (row, &height) in sample.get("height").iter().enumerate() {
        assert!(imputed.values[[row, 3]] == height || height.is_nan());
        assert_eq!(imputed.variances[[row, 3]] > 0.0, height.is_nan());
        assert_eq!(imputed.probabilities.contains_key(&(row, 2)), sample.party[row].is_none());
    }
}

#[test]
fn a_count_of_unknown_exposure_is_imputed_alike_in_any_unit() {
    for unit in [1e-3, 1.0] {
        let exposures = [1.0, 2.0, 3.0, f64::NAN].map(|years| years * unit);
        let data = Columns::new().poisson("visits", [Some(2), Some(3), Some(7), None]);
        // Two visits a year, for the median of two years.
        let imputed = fitted(&data.exposures("visits", exposures), 1).impute();
        assert_relative_eq!(imputed.values[[3, 0]], 4.0, max_relative = 1e-9);
    }
}

#[test]
fn every_family_imputes_in_its_own_codes() {
    let em = Em::new();
    let cells = |imputed: emboot::models::Imputed, at: [usize; 2]| {
        [imputed.values[at], imputed.variances[at]]
    };
    let binary = BernoulliMixture::from_outcomes([Some(1), None, Some(0), Some(0), Some(0)], 1);
    assert_eq!(cells(em.fit(binary.unwrap()).unwrap().impute(), [1, 0]), [0.25, 0.1875]);

    let coded = CategoricalMixture::from_outcomes([Some(-4), None, Some(9), Some(9), Some(9)], 1);
    let imputed = em.fit(coded.unwrap()).unwrap().impute();
    assert_eq!(imputed.values.column(0), array![-4.0, 9.0, 9.0, 9.0, 9.0]);
    assert_eq!(imputed.probabilities[&(1, 0)], [0.25, 0.75]);

    let binomial =
        em.fit(BinomialMixture::new([Some(1), None, None], [Some(4), Some(8), None], 1).unwrap());
    assert_eq!(binomial.unwrap().impute().values.column(0), array![1.0, 2.0, 0.25]);

    // With one class and the first column complete, it is the regression on that column.
    let table = array![[0.0, 0.0], [1.0, 2.0], [2.0, 1.0], [5.0, f64::NAN]];
    let imputed = em.fit(GaussianMixture::new(&table, 1).unwrap()).unwrap().impute();
    assert_abs_diff_eq!(cells(imputed, [3, 1])[..], [3.0, 0.5][..], epsilon = 1e-5);
}
