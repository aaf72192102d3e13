//! Bootstrap p-values for a mixture's fit and its residuals.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use emboot::Em;
use emboot::models::{BernoulliMixture, BernoulliParams, CategoricalMixture, GaussianMixture};
use ndarray::{Array2, array};
use rand::RngExt;

use crate::published::{carcinoma, cheating, gss82_table, saxony, values};
use crate::{assert_refused, boot, normals, rng};

#[test]
fn complete_tables_get_the_usual_statistics() {
    for model in [values(2), carcinoma(2), cheating(|grade| grade)] {
        let fit = Em::new().fit(model).unwrap();
        let (found, usual) = (fit.test_fit(&boot(2)).unwrap(), fit.goodness_of_fit().unwrap());
        let found = [found.g2, found.x2].map(|test| test.statistic.estimate());
        assert_relative_eq!(found[..], [usual.g2, usual.x2], max_relative = 1e-8);
    }
}

#[test]
fn full_tables_get_the_chi_squared_p_value() {
    let fit = Em::new().fit(saxony(2)).unwrap();
    let (test, usual) = (fit.test_fit(&boot(1_000)).unwrap(), fit.goodness_of_fit().unwrap());
    assert_abs_diff_eq!(test.x2.statistic.mean(), usual.degrees_of_freedom as f64, epsilon = 0.6);

    // McCutcheon (1987) rejects two classes for this table, and keeps three.
    let (patterns, counts) = gss82_table();
    let [two, three] = [2, 3].map(|classes| {
        let model = CategoricalMixture::from_counts(&patterns, &counts, classes).unwrap();
        Em::new().fit(model).unwrap().test_fit(&boot(199)).unwrap()
    });
    assert!(two.g2.p_value == 0.005 && three.g2.p_value > 0.05, "{two}{three}");
    #[cfg(feature = "serde")]
    assert_eq!(two, serde_json::from_str(&serde_json::to_string(&two).unwrap()).unwrap());
}

/// With the second of two items sometimes missing, the likelihood factors, and G² for independence
/// is that of the complete rows alone (Little and Rubin 2002, section 13.2).
#[test]
fn a_monotone_gap_gives_the_closed_form() {
    let (yes, no) = (Some(1), Some(0));
    let rows = array![[no, no], [no, yes], [yes, no], [yes, yes], [no, None], [yes, None]];
    let model = BernoulliMixture::from_counts(&rows, [30, 10, 15, 25, 5, 60], 1).unwrap();
    let test = Em::new().fit(model).unwrap().test_fit(&boot(2)).unwrap();
    let cells = [(30.0f64, 22.5), (10.0, 17.5), (15.0, 22.5), (25.0, 17.5)];
    let g2: f64 = cells.iter().map(|(seen, expected)| 2.0 * seen * (seen / expected).ln()).sum();
    assert_abs_diff_eq!(test.g2.statistic.estimate(), g2, epsilon = 1e-3);
}

/// What decides which answers are missing.
#[derive(Clone, Copy, Debug)]
enum Gaps {
    /// Nothing: each is, with chance 0.15.
    Scattered,
    /// All but the first three are, with chance 0.4 after a yes to the first, and else 0.05.
    Skipped,
    /// The same ones are, more often for each yes among the first three.
    BySum,
    /// The last four are asked only after a no to the first.
    Filtered,
    /// Subjects leave with chance 0.15 after each yes, and 0.02 after each no.
    Dropout,
}

/// Two classes of `items`. The third item repeats the second with chance `copied`.
fn incomplete(
    (rows, items, gaps): (usize, usize, Gaps),
    copied: f64,
    seed: u64,
) -> BernoulliMixture {
    let chances = Array2::from_shape_fn((2, items), |(class, _)| [0.8, 0.25][class]);
    let (truth, rng) = (BernoulliParams::new(array![0.6, 0.4], chances).unwrap(), &mut rng(seed));
    let mut table = truth.simulate(rows, rng).unwrap().answers.mapv(Some);
    for mut row in table.rows_mut() {
        row[2] = row[if rng.random_bool(copied) { 1 } else { 2 }];
        for item in 1..items {
            let yes = |item: usize| usize::from(row[item] == Some(1));
            let chance = match gaps {
                Gaps::Scattered => 0.15,
                _ if row[item - 1].is_none() => 1.0,
                Gaps::Skipped if item == 3 => [0.05, 0.4][yes(0)],
                Gaps::BySum if item == 3 => [0.02, 0.1, 0.3, 0.6][yes(0) + yes(1) + yes(2)],
                Gaps::Filtered if item + 4 == items => yes(0) as f64,
                Gaps::Dropout => [0.02, 0.15][yes(item - 1)],
                _ => 0.0,
            };
            row[item] = row[item].filter(|_| !rng.random_bool(chance));
        }
    }
    BernoulliMixture::new(&table, 2).unwrap()
}

/// The manual's table is from `SAMPLES=1000`.
#[test]
fn p_values_keep_their_level_when_answers_are_missing_at_random() {
    let samples = std::env::var("SAMPLES").map_or(120, |samples| samples.parse().unwrap());
    let sparse = [Gaps::Scattered, Gaps::Skipped, Gaps::BySum, Gaps::Filtered, Gaps::Dropout];
    let full = [(400, 5, Gaps::Skipped), (4_000, 5, Gaps::Skipped)];
    for case in sparse.map(|gaps| (120, 10, gaps)).into_iter().chain(full) {
        let mut rejections = [0; 4];
        for sample in 0..samples {
            let fit = Em::new().starts(2).fit(incomplete(case, 0.0, sample)).unwrap();
            let boot = boot(19).seed(sample);
            let (test, pairs) = (fit.test_fit(&boot).unwrap(), fit.test_residuals(&boot).unwrap());
            let one = pairs.iter().find(|pair| pair.items == (0, 3)).unwrap();
            let all = [test.g2.p_value, test.x2.p_value, one.p_value, pairs[0].adjusted_p_value];
            rejections.iter_mut().zip(all).for_each(|(count, p)| *count += u64::from(p <= 0.1));
        }
        let rates = rejections.map(|count| count as f64 / samples as f64);
        println!("Rejections at 10% of {case:?}: {rates:?}");
        assert!(rates.iter().all(|rate| (0.03..=0.18).contains(rate)), "{rates:?}");
    }
}

#[test]
fn a_dependent_pair_is_found() {
    let fit = Em::new().fit(incomplete((2_000, 8, Gaps::Skipped), 0.3, 1)).unwrap();
    assert_eq!(fit.test_fit(&boot(99)).unwrap().g2.p_value, 0.01);
    let pairs = fit.test_residuals(&boot(99)).unwrap();
    assert_eq!((pairs[0].items, pairs[0].adjusted_p_value), ((1, 2), 0.01));
    assert!(pairs.iter().all(|pair| pair.adjusted_p_value >= pair.p_value));

    let is_found = |&sample: &u64| {
        let fit = Em::new().starts(2).fit(incomplete((120, 10, Gaps::Skipped), 0.8, sample));
        fit.unwrap().test_fit(&boot(19).seed(sample)).unwrap().g2.p_value <= 0.1
    };
    let found = (0..60).filter(is_found).count();
    assert!(found >= 30, "{found} of 60");
}

/// A filter leaves the first class few answers to the last item, and so a large error there. The
/// larger table is drawn by its counts.
#[test]
fn simulated_gaps_follow_the_answers() {
    for case in [(3_000, 12, Gaps::Filtered), (30_000, 7, Gaps::Filtered)] {
        let fit = Em::new().fit(incomplete(case, 0.0, 1)).unwrap();
        let found = fit.parametric_bootstrap(&boot(300)).unwrap().standard_errors();
        let exact = fit.standard_errors().unwrap();
        assert_relative_eq!(found.probabilities(), exact.probabilities(), max_relative = 0.16);
    }
    // A measurement is taken only where the one before is high.
    let z = normals(2_000, &mut rng(1));
    let rows = Array2::from_shape_fn((1_000, 2), |(row, at)| match at {
        0 => z[row],
        _ if z[row] > 0.5 => z[row] + z[1_000 + row],
        _ => f64::NAN,
    });
    let fit = Em::new().fit(GaussianMixture::new(&rows, 1).unwrap()).unwrap();
    let found = fit.parametric_bootstrap(&boot(300)).unwrap().standard_errors();
    assert_relative_eq!(found.means(), fit.standard_errors().unwrap().means(), max_relative = 0.16);
}

/// Seven yeses and a gap in every other place agree with just one complete row of the table.
#[test]
fn a_row_with_too_many_gaps_to_list_counts_towards_the_rows_it_agrees_with() {
    let cell =
        |(row, item): (usize, usize)| (row < 2 || item % 2 == 0).then_some(u8::from(row > 0));
    let model =
        BernoulliMixture::from_counts(&Array2::from_shape_fn((3, 14), cell), [30, 10, 20], 1);
    let fit = Em::new().fit(model.unwrap()).unwrap();
    let g2 = 2.0 * (60.0 * 0.5f64.ln() - fit.log_likelihood());
    assert_abs_diff_eq!(
        fit.test_fit(&boot(2)).unwrap().g2.statistic.estimate(),
        g2,
        epsilon = 1e-2
    );
}

#[cfg(feature = "serde")]
#[test]
fn residuals_are_written_as_csv() {
    let (fit, mut writer) =
        (Em::new().fit(values(2)).unwrap(), csv::Writer::from_writer(Vec::new()));
    writer.serialize(fit.test_residuals(&boot(9)).unwrap()[0]).unwrap();
    let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
    assert!(
        text.starts_with("first_item,second_item,residual,p_value,adjusted_p_value\n"),
        "{text}"
    );
    csv::Writer::from_writer(Vec::new()).serialize(fit.bivariate_residuals().unwrap()[0]).unwrap();
    assert!(fit.goodness_of_fit().unwrap().to_string().starts_with("G2 2.72, X2 2.72, df 6"));
}

#[test]
fn measurements_have_tests_of_residuals_but_no_table() {
    let z = normals(600, &mut rng(1));
    let rows = Array2::from_shape_fn((200, 3), |(row, at)| {
        z[3 * row + at] + f64::from(at == 1) * z[3 * row]
    });
    let model = GaussianMixture::new(&rows, 1)
        .unwrap()
        .with_covariance(emboot::models::Covariance::Diagonal);
    let fit = Em::new().fit(model.unwrap()).unwrap();
    assert_eq!(fit.test_residuals(&boot(49)).unwrap()[0].adjusted_p_value, 0.02);
    assert_refused(fit.test_fit(&boot(9)), "a finite table");
}
