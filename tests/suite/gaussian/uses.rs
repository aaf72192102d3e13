//! What a Gaussian fit offers beyond its estimate.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use emboot::Em;
use emboot::models::{Covariance, GaussianMixture, GaussianParams};
use ndarray::{Array2, Axis, array, concatenate};
use rand::RngExt;

use super::{fitted, model, table, truth};
use crate::{assert_snapshot, boot, normals, on_threads, rng};

fn punched(mut rows: Array2<f64>, share: f64, seed: u64) -> Array2<f64> {
    let rng = &mut rng(seed);
    rows.mapv_inplace(|cell| if rng.random_bool(share) { f64::NAN } else { cell });
    rows
}

#[test]
fn wald_intervals_cover_as_they_claim() {
    const SAMPLES: u64 = 600;
    let truth = truth();
    let flat = |figures: &emboot::models::MixtureFigures<_>| -> Vec<f64> {
        let figures: &emboot::models::MixtureFigures<emboot::models::Gaussian> = figures;
        figures
            .weights()
            .iter()
            .chain(figures.means())
            .chain(&figures.covariances())
            .copied()
            .collect()
    };
    for missing in [0.0, 0.15] {
        let mut hits = [0.0; 14];
        for seed in 0..SAMPLES {
            let rows =
                punched(truth.simulate(1_000, &mut rng(seed)).unwrap().answers, missing, !seed);
            let fit = Em::new().fit_from(model(&rows, 2, Covariance::Full), truth.clone()).unwrap();
            let bounds = fit.confidence_intervals(0.95).unwrap();
            let (lower, upper) = (flat(&bounds.lower), flat(&bounds.upper));
            for (at, value) in flat(&truth).into_iter().enumerate() {
                hits[at] += f64::from(lower[at] < value && value < upper[at]) / SAMPLES as f64;
            }
        }
        println!("{hits:.3?}");
        // Each share has a standard error of 0.009.
        assert_abs_diff_eq!(hits[..], [0.95; 14][..], epsilon = 0.03);
        assert_abs_diff_eq!(crate::mean(&hits), 0.95, epsilon = 0.012);
    }
}

#[test]
fn counts_are_repeated_rows() {
    let rows = table("airquality");
    let counts: Vec<usize> = (0..rows.nrows()).map(|row| row % 4).collect();
    let each: Vec<usize> = (0..rows.nrows()).flat_map(|row| vec![row; counts[row]]).collect();
    let counted = Em::new().fit(GaussianMixture::from_counts(&rows, &counts, 2).unwrap()).unwrap();
    let repeated = fitted(&rows.select(Axis(0), &each), 2, Covariance::Full);
    assert_abs_diff_eq!(counted.bic().unwrap(), repeated.bic().unwrap(), epsilon = 1e-6);
    let [ours, theirs] = [counted, repeated].map(|fit| fit.standard_errors().unwrap().variances());
    assert_relative_eq!(ours, theirs, max_relative = 1e-4);
}

#[test]
fn covariates_recover_their_coefficients() {
    let ages =
        Array2::from_shape_vec((4_000, 1), normals(4_000, &mut rng(1))).unwrap() * 10.0 + 40.0;
    let truth = truth().with_coefficients(array![[-4.8, 0.1]]).unwrap();
    let rows = punched(truth.simulate_with(&ages, &mut rng(2)).unwrap().answers, 0.1, 3);
    let model = GaussianMixture::new(&rows, 2).unwrap().with_covariates(&ages).unwrap();
    let fit = Em::new().fit(model.with_covariate_names(["age"]).unwrap()).unwrap();
    let (found, errors) = (fit.params(), fit.standard_errors().unwrap());
    let slips = (found.coefficients().unwrap() - truth.coefficients().unwrap())
        / errors.coefficients().unwrap();
    assert!(
        slips
            .iter()
            .chain(&((&found.means() - &truth.means()) / errors.means()))
            .all(|z| z.abs() < 3.0)
    );
    assert_abs_diff_eq!(
        found.impute_with(&rows, &ages).unwrap().values,
        fit.impute().values,
        epsilon = 1e-9
    );
    assert_abs_diff_eq!(
        found.predict_with(&rows, &ages).unwrap().posterior,
        fit.posterior(),
        epsilon = 1e-12
    );
    assert_eq!(
        fit.estimates(0.95).unwrap().rows().last().unwrap().name,
        "log-odds of class 1: age"
    );
}

#[test]
fn a_missing_cell_leaves_the_density_of_the_others_and_is_imputed_from_them() {
    let normal = |x: f64, mean: f64, variance: f64| {
        (-0.5 * (x - mean).powi(2) / variance).exp() / (std::f64::consts::TAU * variance).sqrt()
    };
    let prediction = truth().predict_rows([[None, Some(2.0)], [None, None]]).unwrap();
    let joint = [0.65 * normal(2.0, 0.0, 2.0), 0.35 * normal(2.0, 1.0, 0.8)];
    let total = joint[0] + joint[1];
    assert_abs_diff_eq!(prediction.log_density, array![total.ln(), 0.0], epsilon = 1e-14);
    // The regression of the first column on the second, in each class, and then their mixture.
    let (shares, means) = (ndarray::arr1(&joint) / total, array![0.3 * 2.0, 3.5 - 0.25 * 1.0]);
    let (mean, variances) = (shares.dot(&means), array![1.0 - 0.3 * 0.6, 0.5 - 0.25 * 0.2]);
    let variance = shares.dot(&(variances + (means - mean).pow2()));
    let imputed = truth().impute(&array![[f64::NAN, 2.0]]).unwrap();
    assert_abs_diff_eq!(imputed.values, array![[mean, 2.0]], epsilon = 1e-13);
    assert_abs_diff_eq!(imputed.variances, array![[variance, 0.0]], epsilon = 1e-13);
    assert_abs_diff_eq!(
        prediction.posterior.column(0),
        array![joint[0] / total, 0.65],
        epsilon = 1e-14
    );
}

#[test]
fn simulated_rows_have_the_moments_asked_for() {
    let (mean, covariance) =
        (array![5.0, -1.0, 0.0], array![[4.0, 1.0, -1.0], [1.0, 1.0, 0.2], [-1.0, 0.2, 2.0]]);
    let params = GaussianParams::new(
        array![1.0],
        mean.clone().insert_axis(Axis(0)),
        covariance.clone().insert_axis(Axis(0)),
    );
    let residuals = params.unwrap().simulate(100_000, &mut rng(1)).unwrap().answers - mean;
    assert_abs_diff_eq!(residuals.mean().unwrap(), 0.0, epsilon = 0.01);
    assert_abs_diff_eq!(residuals.t().dot(&residuals) / 1e5, covariance, epsilon = 0.05);
}

#[test]
fn refits_agree_with_the_information_and_count_the_classes() {
    // Unequal units would mislead any matching of labels that had units.
    let rows =
        punched(truth().simulate(800, &mut rng(5)).unwrap().answers, 0.05, 6) * array![1e-6, 1e6];
    for shape in [Covariance::Full, Covariance::SharedFull] {
        // The two kinds of error agree only where the shape is true.
        let alike = fitted(&rows, 2, shape).params().simulate(800, &mut rng(7)).unwrap().answers;
        let fit = fitted(&alike, 2, shape);
        let (refits, exact) =
            (fit.bootstrap(&boot(300)).unwrap().standard_errors(), fit.standard_errors().unwrap());
        assert_relative_eq!(refits.means(), exact.means(), epsilon = 0.0, max_relative = 0.25);
    }
    let (few, em) = (rows.slice_axis(Axis(0), (..200).into()).to_owned(), Em::new().starts(6));
    let p = |classes| {
        fitted(&few, classes, Covariance::Full).test_one_more_class(&em, &boot(19)).unwrap().p_value
    };
    assert_eq!(p(1), 0.05);
    assert!(p(2) > 0.05);
}

#[test]
fn a_comparison_goes_on_past_a_model_that_fails() {
    // mclust 6.1 also chooses three classes with one covariance for the geyser.
    let (rows, em) = (table("faithful"), Em::new());
    let comparison =
        model(&rows, 1, Covariance::Full).compare_covariances(1..=3, Covariance::ALL, &em).unwrap();
    let best = comparison.best_by_bic();
    assert_eq!(
        (comparison.fits().len(), best.model().classes(), best.params().shape()),
        (18, 3, Covariance::SharedFull)
    );

    let doubled = model(&concatenate![Axis(1), rows, rows], 2, Covariance::Full);
    let comparison = doubled.compare_covariances([2], Covariance::ALL, &em).unwrap();
    assert_eq!((comparison.fits().len(), comparison.failures().len()), (4, 2));
    assert!(comparison.to_string().contains("No fit with 2, shared full: "));

    let few = GaussianMixture::new(&array![[1], [2], [4]], 1).unwrap();
    let comparison = few.compare_classes([2, 1], &em).unwrap();
    assert_eq!(
        (comparison.best_by_bic().model().classes(), comparison.failures()[0].0.classes()),
        (1, 2)
    );
}

#[test]
fn threads_change_no_bit() {
    let rows = punched(truth().simulate(20_000, &mut rng(1)).unwrap().answers, 0.1, 2);
    let fit = || Em::new().starts(2).fit(model(&rows, 2, Covariance::Full)).unwrap().into_parts().1;
    assert_eq!(on_threads(1, fit), on_threads(3, fit));
}

#[test]
fn reports_keep_their_form() {
    let named = model(&table("faithful"), 2, Covariance::Full)
        .with_item_names(["eruption", "wait"])
        .unwrap();
    let text = [Covariance::Full, Covariance::SharedDiagonal].map(|shape| {
        let fit = Em::new().fit(named.clone().with_covariance(shape).unwrap()).unwrap();
        let report = fit.to_string();
        format!(
            "{}\n{:.2}\n",
            &report[report.find("n = ").unwrap()..],
            fit.estimates(0.95).unwrap()
        )
    });
    assert_snapshot(&text.concat(), "gaussian/reports.txt");
}
