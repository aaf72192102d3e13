//! No call panics, hangs or returns an undocumented NaN, and absurd sizes are refused at once.

use emboot::bootstrap::{
    Alternative, Bootstrap, Distribution, Jackknife, Scheme, Statistic, block_lengths,
};
use emboot::models::{
    BernoulliMixture, BernoulliParams, BinomialMixture, CategoricalMixture, Family,
    FourCategoryMultinomial, Mixture,
};
use emboot::{Em, Error, Fit, Result, Space};
use ndarray::{Array2, array};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::bootstrap_intervals::METHODS;
use crate::normal_models::{PartlyLost, START};
use crate::properties::seeded;
use crate::published::values;
use crate::{boot, mean, rng};

/// Mostly `usual`, sometimes a number chosen to hurt.
fn awkward(usual: impl Strategy<Value = f64> + 'static) -> impl Strategy<Value = f64> {
    let nasty = vec![
        0.0,
        -0.0,
        -1.0,
        0.5,
        5e-324,
        1e-300,
        1e-90,
        1e15,
        1e300,
        f64::MAX,
        f64::MIN,
        f64::INFINITY,
        f64::NAN,
    ];
    prop_oneof![9 => usual, 1 => select(nasty)]
}

#[track_caller]
fn assert_no_nan(value: impl std::fmt::Debug) {
    // The cause of a failure may well name one.
    let text = format!("{value:?}").replace("it returned NaN", "");
    assert!(!text.contains("NaN"), "{text}");
}

fn exercise_distribution(result: Result<Distribution>, number: f64) {
    let Ok(result) = result else { return };
    assert_no_nan((
        &result,
        result.to_string(),
        result.standard_error(),
        result.bias(),
        result.mean_squared_error(),
    ));
    for method in METHODS {
        assert_no_nan((
            result.interval(method, number).ok(),
            result.lower_bound(method, number).ok(),
        ));
        assert_no_nan(result.p_value(method, number, Alternative::TwoSided).ok());
    }
}

fn exercise_mixture<F: Family>(
    model: Result<Mixture<F>>,
    covariates: Option<&Array2<f64>>,
    prior: f64,
) {
    let model = model.and_then(|model| model.with_prior(prior));
    let Ok(model) = model.and_then(|model| {
        covariates.into_iter().try_fold(model, |model, x| model.with_covariates(x))
    }) else {
        return;
    };
    let em = Em::new().starts(2).max_iterations(2_000).keep_unconverged();
    let fit = em.fit(model).unwrap();
    assert_no_nan((
        fit.params(),
        fit.to_string(),
        fit.posterior(),
        fit.criteria(),
        fit.expected_counts(),
    ));
    assert_no_nan((
        fit.goodness_of_fit().ok(),
        fit.bivariate_residuals().ok(),
        fit.covariance().ok(),
        fit.convergence_rate().ok(),
    ));
    assert_no_nan(fit.bootstrap(&boot(3)).map(|refits| refits.to_string()).ok());
    assert_no_nan(fit.test_one_more_class(&em, &boot(2)).ok());
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_bootstrap_survives_any_numbers(
        x in vec(awkward(-3.0..3.0), 0..12), number in awkward(0.0..1.0), scheme in 0..5usize, size in 0..5usize,
    ) {
        let y: Vec<f64> = x.iter().rev().copied().collect();
        let labels = || (0..x.len()).map(|row| row % (size + 1));
        let schemes = [Scheme::independent(), Scheme::strata(labels()), Scheme::clusters(labels()), Scheme::moving_blocks(size), Scheme::stationary_blocks(4.0 * number)];
        let boot = boot(2 + 20 * size).scheme(schemes[scheme].clone()).skip_failures();
        let results = [
            boot.run(&x, mean), boot.mean(&x), boot.variance(&x), boot.quantile(&x, number), boot.ratio(&x, &y), boot.correlation(&x, &y),
            boot.compare(&x, &y, Statistic::Median, |a, b| a / b), Distribution::from_replicates(number, x.clone()),
        ];
        results.into_iter().for_each(|result| exercise_distribution(result, number));
        assert_no_nan((block_lengths(&x).ok(), Jackknife::from_values(number, &[&x]).ok(), boot.jackknife(&x, mean).ok()));
        assert_no_nan(boot.run(&x, |x| [x[0], 1.0]).and_then(|joint| joint.covariance()).ok());
    }

    #[test]
    fn mixtures_survive_any_numbers(
        (rows, items) in (0..9usize, 0..4usize), classes in 0..4usize, with_covariate: bool, prior in awkward(Just(0.0)),
        cells in vec(prop_oneof![8 => select(vec![0.0, 1.0]), 1 => awkward(Just(f64::NAN))], 32),
        counts in vec(awkward((0..9).prop_map(f64::from)), 8), covariate in vec(awkward(-1.0..1.0), 8),
    ) {
        let table = Array2::from_shape_fn((rows, items), |(row, item)| cells[4 * row + item]);
        let covariates = with_covariate.then(|| Array2::from_shape_fn((rows, 1), |(row, _)| covariate[row]));
        exercise_mixture(BernoulliMixture::from_counts(&table, &counts[..rows], classes), covariates.as_ref(), prior);
        exercise_mixture(CategoricalMixture::new(&table, classes), covariates.as_ref(), prior);
        exercise_mixture(BinomialMixture::new(&cells[..rows], &counts[..rows], classes), covariates.as_ref(), prior);

        let params = BernoulliParams::new(array![0.0, 1.0], array![[0.5], [covariate[0].abs()]]);
        if let Ok(params) = params.and_then(|params| params.with_coefficients(array![[counts[0], covariate[1]]])) {
            let covariates = covariates.unwrap_or_default();
            assert_no_nan((params.predict_with(&table, &covariates).ok(), params.simulate_with(&covariates, &mut rng(1)).ok()));
        }
    }

    #[test]
    fn a_users_model_survives_any_numbers(seen in vec(awkward(-3.0..3.0), 0..6), lost in awkward(0.0..9.0)) {
        if let Ok(fit) = Em::new().max_iterations(500).keep_unconverged().fit_from(PartlyLost::new(seen, lost.abs()), START) {
            assert_no_nan((fit.params(), fit.trace(), fit.to_string(), fit.covariance().ok()));
        }
    }
}

#[test]
fn absurd_sizes_are_refused() {
    let one = BernoulliParams::new(array![1.0], array![[0.5]]).unwrap();
    let wide = Em::new()
        .fit(BernoulliMixture::new(&Array2::<u8>::zeros((2, 100_000)), 1).unwrap())
        .unwrap();
    let vast_space = Some(Space::new().repeat(usize::MAX, Space::new().simplex(2)));
    let refusals = [
        boot(usize::MAX).mean(&[1, 2]).err(),
        boot(9).starting_at(usize::MAX).mean(&[1, 2]).err(),
        boot(100_000_000).run(&[1, 2], |_| [0.0; 100]).err(),
        boot(2).run(&[1, 2], |_| vec![0.0; 100_000]).unwrap().covariance().err(),
        boot(9).mean(&array![[1.0]].broadcast((1_000_000_000, 1_000)).unwrap()).err(),
        BernoulliMixture::new(&array![[1]], usize::MAX).err(),
        BernoulliMixture::new(&array![[1]].broadcast((usize::MAX / 2, 1)).unwrap(), 2).err(),
        values(1).compare_classes(1..=usize::MAX, &Em::new()).err(),
        Em::new().starts(usize::MAX).fit(values(2)).err(),
        Em::new().fit_from(PartlyLost { space: vast_space, ..PartlyLost::small() }, START).err(),
        one.simulate(usize::MAX, &mut rng(1)).err(),
        FourCategoryMultinomial::simulate(0.5, u64::MAX, &mut rng(1)).err(),
        wide.covariance().err(),
        wide.bivariate_residuals().err(),
    ];
    for (case, refusal) in refusals.into_iter().enumerate() {
        assert!(matches!(refusal, Some(Error::TooLarge { .. })), "case {case}: {refusal:?}");
    }
}

#[test]
fn results_and_builders_can_cross_threads() {
    fn is_portable<T: Clone + Send + Sync + 'static>(value: &T) -> bool {
        let copy = value.clone();
        std::thread::spawn(move || drop(copy)).join().is_ok()
    }
    let fit: Fit<BernoulliMixture> = Em::new().fit(values(2)).unwrap();
    let everything = (Em::new(), Bootstrap::new(), fit, boot(9).mean(&[1, 2]), Error::custom("no"));
    assert!(is_portable(&everything));
}
