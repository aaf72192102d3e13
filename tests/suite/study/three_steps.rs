use approx::{assert_abs_diff_eq, assert_relative_eq};
use emboot::models::{BernoulliMixture, BernoulliParams, Columns, GaussianMixture, GaussianParams};
use emboot::{Em, Fit, Survey};
use ndarray::{Array2, Array3, Axis, arr2, array, aview1, stack};
use rand::RngExt;

use super::separation::by_level;
use super::{BY_SVYGLM, by_target, certain, design, numbers, text};
use crate::published::{cheating_table, values};
use crate::{assert_refused, assert_snapshot, normals, rng};

/// The fit of the four kinds of cheating, and each row's grade band.
fn cheating() -> (Fit<BernoulliMixture>, Vec<u8>) {
    let (cells, counts) = cheating_table();
    let model = BernoulliMixture::from_counts(&cells.view().split_at(Axis(1), 4).0, counts, 2);
    (Em::new().fit(model.unwrap()).unwrap(), cells.column(4).to_vec())
}

/// From StepMix 3.0.0, by `stepmix_figures.py`.
#[test]
fn outcomes_and_predictors_match_stepmix() {
    let (fit, grades) = cheating();
    assert_abs_diff_eq!(
        fit.distal_means(&grades).unwrap().means,
        array![2.462_546, 1.625_762],
        epsilon = 2e-5
    );
    let shares = fit
        .distal_shares(grades.iter().map(|&grade| if grade > 2 { "high" } else { "low" }))
        .unwrap();
    assert_eq!(shares.labels, ["high", "low"]);
    assert_abs_diff_eq!(shares.means.column(0), array![0.396_635, 0.123_470], epsilon = 2e-5);
    let predictors = fit.class_predictors(&Columns::new().covariate("grade", &grades)).unwrap();
    assert_abs_diff_eq!(predictors.coefficients, array![[-0.241_658, -0.703_133]], epsilon = 1e-4);

    let report = format!("{}\n{shares}\n{predictors}", fit.classification());
    assert_snapshot(&report, "study/three_steps.txt");
}

/// Where classes are certain, the three steps are R's `svyby` and `svyglm`.
#[test]
fn a_survey_carries_through_to_the_last_step() {
    let fit = Em::new().fit(by_target().with_survey(&design()).unwrap()).unwrap();
    let scores = fit.distal_means(numbers("score")).unwrap();
    let expected = array![[676.530_443_752, 593.746_858_843], [13.087_527_258, 19.182_439_887]];
    assert_relative_eq!(
        stack![Axis(0), scores.means, scores.standard_errors],
        expected,
        max_relative = 1e-6
    );
    assert_eq!(scores.pairwise_p_values, array![[1.0, scores.p_value], [scores.p_value, 1.0]]);
    let calendar = fit.distal_shares(text("year_round")).unwrap();
    assert_relative_eq!(
        calendar.standard_errors.column(1),
        array![0.033_623_258, 0.044_931_775],
        max_relative = 1e-6
    );

    let data =
        Columns::new().covariate("mobility", numbers("mobility")).factor("level", text("level"));
    let found = fit.class_predictors(&data).unwrap();
    assert_relative_eq!(
        stack![Axis(0), found.coefficients.row(0), found.standard_errors.row(0)],
        arr2(&BY_SVYGLM),
        max_relative = 1e-5
    );
    let joint = found.joint_test("level").unwrap();
    assert!(joint.degrees_of_freedom == 2 && joint.denominator_degrees_of_freedom.is_some());
}

/// The odds ratio of a two-by-two table, with Woolf's interval.
#[test]
fn the_table_of_coefficients_has_the_textbook_figures() {
    let log_odds =
        Em::new().fit(by_level(&[[40, 50, 60], [20, 10, 15]])).unwrap().log_odds().unwrap();
    let row = &log_odds.table(0.95).unwrap()[1];
    let error = [40.0f64, 20.0, 50.0, 10.0].map(f64::recip).iter().sum::<f64>().sqrt();
    let z = 0.4f64.ln() / error;
    let found = [row.z, row.p_value, row.odds_ratio, row.odds_ratio_upper].map(Option::unwrap);
    let expected = [z, libm::erfc(-z / 2f64.sqrt()), 0.4, 0.4 * (1.959_964 * error).exp()];
    assert_relative_eq!(found[..], expected[..], max_relative = 1e-4);
    assert_eq!((row.class, &*row.term), (1, "b"));
    assert_abs_diff_eq!(log_odds.against(1).unwrap().coefficients, -&log_odds.coefficients);
    assert_refused(log_odds.against(2), "the reference class is 2");
    assert_refused(log_odds.joint_test("d"), "\"d\" is not among \"b\", \"c\"");
}

#[test]
fn intervals_cover_where_assigning_rows_to_classes_fails() {
    const SAMPLES: u64 = 600;
    let probabilities =
        Array2::from_shape_fn(
            (3, 6),
            |(class, item)| if class == 0 || class == 1 && item < 3 { 0.8 } else { 0.2 },
        );
    let (means, slopes) = ([-1.0, 0.0, 1.0], [0.8, -0.8]);
    let even = BernoulliParams::new(array![0.34, 0.33, 0.33], probabilities).unwrap();
    let truth = even.clone().with_coefficients(array![[0.0, slopes[0]], [0.0, slopes[1]]]).unwrap();
    let (mut hits, mut entropy) = ([0.0; 3], 0.0);
    for sample in 0..SAMPLES {
        let rng = &mut rng(sample);
        let (age, noise) = (normals(2_000, rng), normals(2_000, rng));
        let drawn = truth.simulate_with(&aview1(&age).insert_axis(Axis(1)), rng).unwrap();
        let table = drawn.answers.mapv(|cell| rng.random_bool(0.95).then_some(cell));
        let income =
            |row: usize| rng.random_bool(0.9).then(|| means[drawn.classes[row]] + noise[row]);
        let income: Vec<_> = (0..2_000).map(income).collect();

        let fit =
            Em::new().fit_from(BernoulliMixture::new(&table, 3).unwrap(), even.clone()).unwrap();
        entropy += fit.criteria().relative_entropy / SAMPLES as f64;
        let (outcome, assigned) = (fit.distal_means(&income).unwrap(), fit.modal_classes());
        let predictors = fit.class_predictors(&Columns::new().covariate("age", &age)).unwrap();
        let covers = |miss: f64, error: f64| f64::from(miss.abs() < 1.96 * error) / SAMPLES as f64;
        for (class, mean) in means.into_iter().enumerate() {
            hits[0] += covers(outcome.means[class] - mean, outcome.standard_errors[class]) / 3.0;
            let own: Vec<f64> = (0..2_000)
                .filter(|&row| assigned[row] == class)
                .filter_map(|row| income[row])
                .collect();
            hits[2] +=
                covers(crate::mean(&own) - mean, (crate::variance(&own) / own.len() as f64).sqrt())
                    / 3.0;
        }
        for (line, slope) in slopes.iter().enumerate() {
            hits[1] += covers(
                predictors.coefficients[[line, 1]] - slope,
                predictors.standard_errors[[line, 1]],
            ) / 2.0;
        }
    }
    println!("entropy {entropy}; coverage of outcomes, predictors and plain assignment {hits:?}");
    assert!((0.55..0.65).contains(&entropy) && hits[2] < 0.5);
    assert!(hits[..2].iter().all(|coverage| (0.93..=0.97).contains(coverage)), "{hits:?}");
}

#[test]
fn intervals_of_rare_shares_cover() {
    // Wilson's interval for none of 35 ends at z² / (35 + z²).
    let classes: Vec<usize> = (0..215).map(|row| usize::from(row < 35)).collect();
    let labels = (0..215).map(|row| if row >= 35 && row % 2 == 0 { "ill" } else { "well" });
    let shares = Em::new().fit(certain(&classes)).unwrap().distal_shares(labels).unwrap();
    let upper = shares.estimates(0.95).unwrap().row("P(ill | class 1)").unwrap().upper;
    assert_abs_diff_eq!(upper.unwrap(), 3.841_459 / 38.841_459, epsilon = 1e-5);

    let chances = Array2::from_shape_fn((2, 10), |(class, _)| [0.1, 0.9][class]);
    let truth = BernoulliParams::new(array![0.85, 0.15], chances).unwrap();
    let covers = |&sample: &u64| {
        let rng = &mut rng(sample);
        let drawn = truth.simulate(215, rng).unwrap();
        let fit =
            Em::new().fit_from(BernoulliMixture::new(&drawn.answers, 2).unwrap(), truth.clone());
        let label =
            |&class: &usize| if rng.random_bool([0.5, 0.05][class]) { "ill" } else { "well" };
        let table = fit
            .unwrap()
            .distal_shares(drawn.classes.iter().map(label))
            .unwrap()
            .estimates(0.95)
            .unwrap();
        let row = table.row("P(ill | class 1)").unwrap();
        (row.lower.unwrap()..row.upper.unwrap()).contains(&0.05)
    };
    let covered = (0..1_000).filter(covers).count();
    println!("Coverage of a rare share: {covered} of 1,000");
    assert!((930..=985).contains(&covered));
}

#[test]
fn a_row_of_no_weight_has_no_part_in_an_outcome() {
    let survey = Survey::new().weights((0..200).map(|row| row.min(1)));
    let fit = Em::new().fit(by_target().with_survey(&survey).unwrap()).unwrap();
    let (scores, mut coded) = (numbers("score"), numbers("score"));
    coded[0] = 1e300;
    assert_eq!(fit.distal_means(coded).unwrap().means, fit.distal_means(scores).unwrap().means);
    assert_refused(fit.distal_means((0..200).map(|row| row.min(1))), "nothing to test");
}

#[test]
fn errors_match_the_spread_over_clustered_samples_of_normal_classes() {
    const ROWS: usize = 3_000;
    let start =
        GaussianParams::new(array![0.65, 0.35], array![[0.0], [2.5]], Array3::ones((2, 1, 1)))
            .unwrap();
    let survey = Survey::new().clusters((0..ROWS).map(|row| row / 30));
    let analyse = |seed: u64| {
        let rng = &mut rng(seed);
        let (noise, effects) = (normals(3 * ROWS, rng), normals(ROWS / 30, rng));
        let classes: Vec<bool> = (0..ROWS).map(|_| rng.random_bool(0.35)).collect();
        let cell = |(row, column): (usize, usize)| {
            noise[3 * row + column]
                + [2.5, 3.0, 1.0][column] * f64::from(classes[row])
                + [0.0, 0.3, 0.3][column] * effects[row / 30]
        };
        let table = Array2::from_shape_fn((ROWS, 3), cell);
        let model = GaussianMixture::new(&table.view().split_at(Axis(1), 1).0, 2).unwrap();
        let fit = Em::new().fit_from(model.with_survey(&survey).unwrap(), start.clone()).unwrap();
        let outcome = fit.distal_means(table.column(1)).unwrap();
        let logit = fit.class_predictors(&Columns::new().covariate("x", table.column(2))).unwrap();
        [
            outcome.means[1],
            logit.coefficients[[0, 1]],
            outcome.standard_errors[1],
            logit.standard_errors[[0, 1]],
        ]
    };
    let figures = arr2(&(0..300).map(analyse).collect::<Vec<_>>());
    let (estimates, errors) = figures.view().split_at(Axis(1), 2);
    assert_relative_eq!(
        errors.mean_axis(Axis(0)).unwrap(),
        estimates.std_axis(Axis(0), 1.0),
        max_relative = 0.12
    );
}

#[test]
fn missing_cells_are_counted_and_bad_ones_refused() {
    let (fit, grades) = cheating();
    let gappy: Vec<_> =
        grades.iter().enumerate().map(|(row, &grade)| (row != 7).then_some(grade)).collect();
    assert_eq!(fit.distal_means(&gappy).unwrap().skipped_rows, 1);
    let data = Columns::new().covariate("grade", &gappy);
    assert_refused(fit.class_predictors(&data), "row 7 of column \"grade\" is missing");
    assert_eq!(fit.class_predictors(&data.skip_missing_predictors()).unwrap().skipped_rows, 1);

    assert_refused(fit.distal_means(&grades[1..]), "the length of the outcome is 38");
    assert_refused(fit.distal_means([f64::INFINITY; 39]), "the outcome of row 0 is inf");
    assert_refused(fit.distal_means([None::<f64>; 39]), "too few rows of class 0");
    assert_refused(fit.distal_means([0.1; 39]), "nothing to test");
    assert_refused(
        fit.class_predictors(&Columns::new().covariate("one", [1; 39])),
        "column \"one\" is constant",
    );
    assert_refused(Em::new().fit(values(3)).unwrap().distal_means(0..16), "not identified");
    assert_refused(Em::new().fit(values(1)).unwrap().distal_means(0..16), "at least 2");
}

#[test]
fn an_outcomes_units_and_origin_do_not_matter() {
    let (fit, grades) = cheating();
    let plain = fit.distal_means(&grades).unwrap();
    for (scale, shift) in [(1e-200, 0.0), (1e200, 0.0), (1.0, 1e12)] {
        let moved = grades.iter().map(|&grade| scale * f64::from(grade) + shift);
        let found = fit.distal_means(moved.clone()).unwrap();
        assert_relative_eq!(
            found.standard_errors / scale,
            plain.standard_errors,
            max_relative = 1e-9
        );
        let p_value = |data| fit.class_predictors(&data).unwrap().joint_test("x").unwrap().p_value;
        assert_relative_eq!(
            p_value(Columns::new().covariate("x", moved)),
            p_value(Columns::new().covariate("x", &grades)),
            max_relative = 1e-5
        );
    }
}
