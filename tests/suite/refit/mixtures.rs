//! Mixtures on the path that every model takes.

use approx::assert_relative_eq;
use emboot::bootstrap::Scheme;
use emboot::models::{BernoulliMixture, BernoulliParams, MixtureBootstrap};
use emboot::{Caveat, Em, EmModel, Reweight, Simulate, Survey};
use ndarray::{Array2, Axis, array};

use crate::published::{cheating, cheating_table, saxony, values, values_table};
use crate::{boot, normals, rng};

fn repeated(counts: &[u32]) -> Vec<usize> {
    counts.iter().enumerate().flat_map(|(row, &count)| vec![row; count as usize]).collect()
}

#[test]
fn a_reweighted_mixture_is_the_table_with_those_counts() {
    let (patterns, mut counts) = values_table();
    counts.reverse();
    let weights: Vec<f64> = counts.iter().map(|&count| count.into()).collect();
    let found = Em::new().fit(values(2).reweighted(&weights).unwrap()).unwrap();
    let expected =
        Em::new().fit(BernoulliMixture::from_counts(&patterns, counts, 2).unwrap()).unwrap();
    assert_eq!((found.params(), found.model().frequencies()), (expected.params(), weights));
}

#[test]
fn copies_of_a_row_in_one_cluster_add_nothing() {
    let (patterns, counts) = values_table();
    let people = patterns.select(Axis(0), &repeated(&counts));
    let thrice = people.select(Axis(0), &repeated(&[3; 216]));
    let errors = |table: &Array2<u8>, scheme| {
        let fit = Em::new().fit(BernoulliMixture::new(table, 2).unwrap()).unwrap();
        let refits: MixtureBootstrap<_> = fit.bootstrap(&boot(1_500).scheme(scheme)).unwrap();
        refits.standard_errors().weights()[0]
    };
    let clustered = errors(&thrice, Scheme::clusters(repeated(&[3; 216])));
    assert_relative_eq!(clustered, errors(&people, Scheme::independent()), max_relative = 0.1);
}

#[test]
fn strata_of_a_table_of_counts_draw_its_subjects() {
    let model =
        BernoulliMixture::from_counts(&array![[1], [0], [1], [0], [1]], [90, 10, 20, 80, 50], 1);
    let scheme = Scheme::strata(["a", "a", "b", "b", "c"]);
    let refits = Em::new().fit(model.unwrap()).unwrap().bootstrap(&boot(10_000).scheme(scheme));
    let expected = ((9.0f64 + 16.0) * 100.0 / 99.0).sqrt() / 250.0;
    let found = refits.unwrap().standard_errors().probabilities()[[0, 0]];
    assert_relative_eq!(found, expected, max_relative = 0.02);
}

#[test]
fn separation_in_some_refits_is_counted_and_inflates_no_error() {
    let fit = Em::new().fit(cheating(|grade| f64::from(grade > 2.0))).unwrap();
    let (refits, name) = (fit.bootstrap(&boot(500)).unwrap(), "log-odds of class 1: covariate 0");
    let [exact, found] = [fit.standard_errors().unwrap(), refits.standard_errors()]
        .map(|errors| errors.coefficients().unwrap()[[0, 1]]);
    assert_relative_eq!(found, exact, max_relative = 0.3);

    let reached = refits.bounds_reached().into_iter().find(|reached| reached.name == name).unwrap();
    assert!(reached.is_infinite && reached.refits > 25);
    assert!(
        refits.to_string().contains(&format!("{name} was infinite in {} of 500", reached.refits))
    );
    let table = refits.estimates(0.95).unwrap();
    let row = table.row(name).unwrap();
    assert_eq!((row.caveat, row.lower), (Some(Caveat::InfiniteInRefits), Some(f64::NEG_INFINITY)));

    // A statistic counts those refits in its interval, as the table does.
    let slope = refits.statistic(|params| params.coefficients().unwrap()[[0, 1]]).unwrap();
    let interval = slope.confidence_interval(0.95).unwrap();
    assert_eq!((slope.standard_error(), slope.replicates().len()), (found, 500));
    assert_eq!([interval.lower, interval.upper].map(Some), [row.lower, row.upper]);
    #[cfg(feature = "serde")]
    assert_eq!(slope, serde_json::from_str(&serde_json::to_string(&slope).unwrap()).unwrap());

    // Infinity times zero is NaN, but the odds at a grade of zero are finite in every refit.
    let at_zero = refits.statistic(|params| {
        let coefficients = params.coefficients().unwrap();
        [coefficients[[0, 0]] + 0.0 * coefficients[[0, 1]], coefficients[[0, 0]]]
    });
    let at_zero = at_zero.unwrap();
    assert_eq!(
        (at_zero[0].replicates(), at_zero[0].replicates().len()),
        (at_zero[1].replicates(), 500)
    );
}

#[test]
fn separation_in_the_fit_leaves_the_other_errors() {
    let (patterns, counts) = cheating_table();
    let dummies =
        Array2::from_shape_fn((counts.len(), 4), |(row, at)| patterns[[row, 4]] == at as u8 + 2);
    let model = BernoulliMixture::from_counts(&patterns.view().split_at(Axis(1), 4).0, counts, 2);
    let fit = Em::new().fit(model.unwrap().with_covariates(&dummies).unwrap()).unwrap();
    let errors = fit.bootstrap(&boot(100)).unwrap().standard_errors();
    let is_lost = |errors: Array2<f64>| errors.mapv(f64::is_nan);
    let lost = is_lost(errors.coefficients().unwrap());
    assert_eq!(lost, is_lost(fit.standard_errors().unwrap().coefficients().unwrap()));
    assert!(lost.iter().any(|&is_lost| is_lost) && errors.weights()[0] < 0.2);
}

#[test]
fn a_statistic_sees_the_whole_refit() {
    let refits = Em::new().fit(values(2)).unwrap().bootstrap(&boot(50)).unwrap();
    let heights = refits.statistic_of_fits(|refit| {
        [refit.log_likelihood(), refit.model().log_likelihood(refit.params())]
    });
    let heights = heights.unwrap();
    assert_relative_eq!(heights[0].replicates(), heights[1].replicates(), max_relative = 1e-12);
    assert!(heights[0].standard_error() > 5.0);
}

/// The outcome is unrelated to the answers, so rows that answer alike differ in it.
#[test]
fn a_refit_counts_each_row_as_it_was_drawn() {
    let truth =
        BernoulliParams::new(array![0.6, 0.4], array![[0.9, 0.9, 0.9, 0.9], [0.1, 0.1, 0.1, 0.1]]);
    let table = truth.unwrap().simulate(1_000, &mut rng(1)).unwrap().answers;
    let fit = Em::new().fit(BernoulliMixture::new(&table, 2).unwrap()).unwrap();
    let outcome = normals(1_000, &mut rng(2));
    let exact = fit.distal_means(&outcome).unwrap().standard_errors[1];
    for scheme in [Scheme::independent(), Scheme::clusters((0..1_000).map(|row| row / 4))] {
        let refits = fit.bootstrap(&boot(400).scheme(scheme)).unwrap();
        let found = refits.statistic_of_fits(|refit| {
            assert_relative_eq!(
                refit.model().frequencies().iter().sum::<f64>(),
                1e3,
                epsilon = 1e-6
            );
            refit.distal_means(&outcome).map(|outcome| outcome.means[1])
        });
        assert_relative_eq!(found.unwrap().standard_error(), exact, max_relative = 0.15);
    }
}

#[test]
fn a_simulated_model_takes_a_survey_like_any_other() {
    let fit = Em::new().fit(cheating(|grade| grade)).unwrap();
    let model = fit.model().simulated(fit.params(), &mut rng(1)).unwrap();
    let [plain, sandwich] = [model.clone(), model.with_survey(&Survey::new()).unwrap()]
        .map(|model| Em::new().fit(model).unwrap().params().coefficients().unwrap());
    assert_relative_eq!(plain, sandwich, max_relative = 1e-3);
}

#[test]
fn a_table_of_billions_is_refitted_and_simulated_by_its_counts() {
    let (patterns, counts) = values_table();
    let counts = counts.iter().map(|&count| u64::from(count) * 20_000_000);
    let fit = Em::new().fit(BernoulliMixture::from_counts(&patterns, counts, 2).unwrap()).unwrap();
    let exact = fit.standard_errors().unwrap().weights()[0];
    for refits in [fit.bootstrap(&boot(1_000)), fit.parametric_bootstrap(&boot(1_000))] {
        assert_relative_eq!(
            refits.unwrap().standard_errors().weights()[0],
            exact,
            max_relative = 0.15
        );
    }
}

#[test]
fn simulated_counts_follow_the_model() {
    let truth =
        BernoulliParams::new(array![0.6, 0.4], array![[0.9, 0.8, 0.9, 0.8], [0.1, 0.3, 0.2, 0.1]]);
    let table = truth.unwrap().simulate(4_000, &mut rng(1)).unwrap().answers;
    let gaps = Array2::from_shape_fn(table.dim(), |at| (at.0 % 7 != at.1).then_some(table[at]));
    let groups =
        Array2::from_shape_fn((4_000, 1), |(row, _)| table[[row, 0]] + u8::from(row % 3 == 0));
    let model = BernoulliMixture::new(&gaps, 2).unwrap().with_covariates(&groups).unwrap();
    let fit = Em::new().fit(model).unwrap();
    assert_eq!(fit.model().simulated(fit.params(), &mut rng(1)).unwrap().observations(), Some(4e3));
    let refits = fit.parametric_bootstrap(&boot(400)).unwrap();
    let slope = refits.statistic(|params| params.probabilities()[[1, 2]]).unwrap();
    assert!(slope.bias().abs() < 0.2 * slope.standard_error());

    let fit = Em::new().fit(saxony(1)).unwrap();
    let share =
        fit.parametric_bootstrap(&boot(4_000)).unwrap().statistic(|it| it.probabilities()[0]);
    let (share, p) = (share.unwrap(), fit.params().probabilities()[0]);
    assert_relative_eq!(
        share.standard_error(),
        (p * (1.0 - p) / 73_380.0).sqrt(),
        max_relative = 0.04
    );
    assert!(share.bias().abs() < 0.06 * share.standard_error());
}
