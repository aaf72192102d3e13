//! No refit, simulated test, constraint or later step panics, hangs or returns an undocumented NaN.

use std::cell::RefCell;

use emboot::bootstrap::Scheme;
use emboot::models::{BernoulliMixture, Columns, MixedTypeMixture};
use emboot::{Em, Hypothesis, Survey};
use ndarray::Array2;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rand::RngExt;

use crate::{assert_no_nan, assert_too_large, awkward, boot, rng, seeded};

/// Runs `check`, and asserts that each of its `N` calls succeeded in a tenth of the cases.
fn reaching<T: std::fmt::Debug, const N: usize>(
    cases: u32,
    inputs: impl Strategy<Value = T>,
    check: impl Fn(T) -> Option<[bool; N]>,
) {
    let (config, reached) = (seeded(cases), RefCell::new([0; N]));
    let run = |input| {
        let passed = check(input).unwrap_or([false; N]);
        reached.borrow_mut().iter_mut().zip(passed).for_each(|(all, one)| *all += u32::from(one));
        Ok(())
    };
    TestRunner::new(config.clone()).run(&inputs, run).unwrap();
    println!("{reached:?} of {}", config.cases);
    assert!(reached.borrow().iter().all(|count| 10 * count >= config.cases), "{reached:?}");
}

#[track_caller]
fn is_sound(result: emboot::Result<impl std::fmt::Debug>) -> bool {
    result.map(assert_no_nan).is_ok()
}

#[derive(Clone, Debug)]
struct Table {
    seed: u64,
    rows: usize,
    classes: usize,
    /// Of each column: binary, categorical, Poisson or normal.
    kinds: Vec<u8>,
    skipped: f64,
    has_covariate: bool,
    has_link: bool,
}

fn tables() -> impl Strategy<Value = Table> {
    let kinds = prop_oneof![vec(0..2u8, 1..7), vec(0..4u8, 1..6)];
    let skipped = prop_oneof![Just(0.0), 0.0..1.0, Just(1.0)];
    let (sizes, flag) = ((any::<u64>(), 2..90usize, 1..4usize), || prop::bool::weighted(0.25));
    (sizes, kinds, skipped, flag(), flag()).prop_map(
        |((seed, rows, classes), kinds, skipped, has_covariate, has_link)| Table {
            seed,
            rows,
            classes,
            kinds,
            skipped,
            has_covariate,
            has_link,
        },
    )
}

impl Table {
    /// Odd columns are skipped after a high answer to the first.
    fn model(&self) -> Option<MixedTypeMixture> {
        let (rng, mut data) = (&mut rng(self.seed), Columns::new());
        let classes: Vec<usize> =
            (0..self.rows).map(|_| rng.random_range(0..self.classes)).collect();
        let mut first = Vec::new();
        for (item, kind) in self.kinds.iter().enumerate() {
            let cell = |row: usize| {
                let level = f64::from(classes[row] == item % 3) + 1.3 * rng.random::<f64>();
                let is_skipped = item % 2 == 1 && first[row] > 0.9 && rng.random_bool(self.skipped);
                let cells = [f64::from(level > 1.1), level.floor(), (4.0 * level).floor(), level];
                if is_skipped { f64::NAN } else { cells[usize::from(*kind)] }
            };
            let (cells, name): (Vec<f64>, _) =
                ((0..self.rows).map(cell).collect(), format!("c{item}"));
            data = match kind {
                0 => data.binary(&name, &cells),
                1 => data.categorical(&name, &cells),
                2 => data.poisson(&name, &cells),
                _ => data.normal(&name, &cells),
            };
            first.extend(cells);
        }
        if self.has_covariate {
            data = data.covariate("x", classes.iter().map(|class| class + rng.random_range(0..3)));
        }
        if self.has_link && self.kinds.len() > 1 && self.kinds[0] < 2 {
            data = data.depends_on("c1", "c0");
        }
        MixedTypeMixture::new(&data, self.classes).ok()
    }
}

fn em() -> Em {
    Em::new().starts(2).max_iterations(500)
}

#[test]
fn refits_and_simulated_tests_survive_any_table() {
    reaching(120, (tables(), 1..5usize, awkward(0.5..0.99)), |(table, size, level)| {
        let fit = em().fit(table.model()?).ok()?;
        let clusters = boot(4).scheme(Scheme::clusters((0..table.rows).map(|row| row / size)));
        let all =
            [fit.bootstrap(&boot(4)), fit.bootstrap(&clusters), fit.parametric_bootstrap(&boot(4))];
        let [rows, clusters, parametric] = all.map(|refits| {
            is_sound(refits.and_then(|refits| {
                let whole = refits.statistic_of_fits(|refit| refit.log_likelihood()).ok();
                let weight = refits.statistic(|params| params.weights()[0])?.to_string();
                Ok((
                    refits.to_string(),
                    refits.estimates(level)?,
                    refits.bounds_reached(),
                    weight,
                    whole,
                ))
            }))
        });
        Some([
            rows,
            clusters,
            parametric,
            is_sound(fit.test_fit(&boot(3)).map(|test| (test.to_string(), test))),
            is_sound(fit.test_residuals(&boot(3))),
            is_sound(fit.likelihood_ratio_test(&boot(2), |null| {
                em().fit(null.model().clone().with_classes(table.classes + 1)?)
            })),
            is_sound(Ok((
                fit.expected_counts(),
                fit.goodness_of_fit().ok(),
                fit.bivariate_residuals().unwrap(),
            ))),
        ])
    });
}

/// One of these refits is the estimate again, at a distance that rounds to below zero.
#[test]
fn a_refit_that_does_not_move_keeps_its_labels() {
    let (seed, kinds) = (3_675_069_618_286_543_686, vec![0, 0, 3, 2, 2]);
    let table = Table {
        seed,
        rows: 7,
        classes: 1,
        kinds,
        skipped: 0.0,
        has_covariate: true,
        has_link: false,
    };
    let fit = em().fit(table.model().unwrap()).unwrap();
    let clusters = boot(4).scheme(Scheme::clusters((0..7).map(|row| row / 3)));
    assert!([boot(4), clusters].iter().all(|boot| fit.bootstrap(boot).unwrap().refits() >= 2));
}

#[test]
fn any_constraints_hold_or_are_refused() {
    let stated = vec((any::<u16>(), 0..8usize, any::<bool>(), awkward(0.05..0.6)), 1..5);
    reaching(400, (tables(), stated), |(table, stated)| {
        let free = em().fit(table.model()?).ok()?;
        let names: Vec<_> =
            free.estimates(0.9).ok()?.rows().iter().map(|it| it.name.clone()).collect();
        let places = |&(at, step, ..): &(u16, usize, bool, f64)| {
            [0, step].map(|by| (at as usize + by) % names.len())
        };
        let hypothesis = |tie: &(_, _, bool, f64)| match places(tie).map(|at| &names[at]) {
            [one, other] if tie.2 => Hypothesis::equal(one, other),
            [one, _] => Hypothesis::fixed(one, tie.3),
        };
        let model = free.model().clone().with_constraints(stated.iter().map(hypothesis)).ok()?;
        let fit = em().fit(model).inspect_err(|error| {
            assert!(!error.to_string().contains("disagree"), "{error}");
        });
        let fit = fit.ok()?;
        let estimates = fit.estimates(0.9).ok()?;
        for tie in &stated {
            let [one, other] = places(tie).map(|at| estimates.rows()[at].value);
            approx::assert_relative_eq!(
                one,
                if tie.2 { other } else { tie.3 },
                max_relative = 1e-9
            );
        }
        assert_no_nan((fit.to_string(), estimates, fit.goodness_of_fit().ok()));
        Some([
            true,
            is_sound(fit.test_against(&free)),
            is_sound(fit.bootstrap(&boot(2)).map(|it| it.to_string())),
        ])
    });
}

#[test]
fn later_steps_survive_any_columns() {
    let column = |usual: std::ops::Range<f64>| {
        (vec(usual, 90), 0..90usize, awkward(Just(0.0)), any::<bool>()).prop_map(
            |(mut cells, row, odd, has_two)| {
                cells[row] = odd;
                cells[row / 2] = if has_two { -odd } else { odd };
                cells
            },
        )
    };
    reaching(
        400,
        (tables(), column(-3.0..3.0), column(0.0..4.0), 0..4usize),
        |(table, x, weights, design)| {
            let (model, x, rows) = (table.model()?, &x[..table.rows], || 0..table.rows);
            let survey = Survey::new()
                .weights(&weights[..table.rows])
                .clusters(rows().map(|row| row / design.max(1)));
            let groups = model.clone().with_groups(rows().map(|row| row % (design + 1)));
            let invariance = groups.and_then(|model| em().fit(model)).and_then(|fit| {
                Ok((format!("{:?}", fit.group_weights()?), fit.test_invariance(&em())?))
            });
            let fit =
                em().fit(if design > 1 { model.with_survey(&survey).ok()? } else { model }).ok()?;
            let labels = || x.iter().map(|cell| cell.floor());
            let data = Columns::new().covariate("x", x).factor("f", rows().map(|row| row % 3));
            let log_odds = fit.class_predictors(&data.skip_missing_predictors());
            assert_no_nan(fit.classification());
            Some([
                is_sound(invariance),
                is_sound(
                    fit.distal_means(x).and_then(|it| Ok((it.to_string(), it.estimates(0.9)?))),
                ),
                is_sound(
                    fit.distal_shares(labels())
                        .and_then(|it| Ok((it.to_string(), it.estimates(0.9)?))),
                ),
                is_sound(log_odds.and_then(|it| Ok((it.to_string(), it.against(1)?.table(0.9)?)))),
            ])
        },
    );
}

/// Each number of a stored result in turn is replaced.
#[cfg(feature = "serde")]
#[test]
fn altered_results_are_refused_or_print() {
    use emboot::bootstrap::Distribution;
    use emboot::models::{FitTest, GoodnessOfFit};
    use serde_json::to_string;

    fn opens<T: serde::de::DeserializeOwned + ToString>(text: &str) -> bool {
        serde_json::from_str::<T>(text).map(|it| assert_no_nan(it.to_string())).is_ok()
    }
    let fit = Em::new().fit(crate::published::cheating(|grade| f64::from(grade > 2.0))).unwrap();
    let refits = fit.bootstrap(&boot(30)).unwrap();
    let slope = refits.statistic(|params| params.coefficients().unwrap()[[0, 1]]).unwrap();
    let stored = [
        to_string(&slope),
        to_string(&fit.test_fit(&boot(3)).unwrap()),
        to_string(&fit.estimates(0.95).unwrap()),
        to_string(&fit.goodness_of_fit().unwrap()),
    ]
    .map(Result::unwrap);
    assert!(!stored[0].contains("\"infinite\":[]"));
    let numbers =
        prop::sample::select(vec!["0", "1", "29", "30", "-1", "0.5", "1e300", "-1e308", "null"]);
    reaching(600, (any::<u16>(), numbers), |(place, number)| {
        let [slope, test, table, goodness] = stored.clone().map(|mut text| {
            let is_number = |at: &usize| {
                text.as_bytes()[*at].is_ascii_digit() && b":,[".contains(&text.as_bytes()[at - 1])
            };
            let starts: Vec<usize> = (1..text.len()).filter(is_number).collect();
            let start = starts[usize::from(place) % starts.len()];
            let end = start + text[start..].find([',', ']', '}']).unwrap();
            text.replace_range(start..end, number);
            text
        });
        Some([
            opens::<Distribution>(&slope),
            opens::<FitTest>(&test),
            opens::<emboot::Estimates>(&table),
            opens::<GoodnessOfFit>(&goodness),
        ])
    });
}

#[test]
fn absurd_sizes_are_refused() {
    let rng = &mut rng(1);
    let cell = |(row, item)| {
        (item % 7 != row % 7 || item > 41).then(|| rng.random_bool([0.2, 0.8][row % 2]))
    };
    let model = BernoulliMixture::new(&Array2::from_shape_fn((4_000, 600), cell), 2).unwrap();
    let wide = Em::new().starts(1).fit(model.clone()).unwrap();
    let many = BernoulliMixture::from_counts(&Array2::<u8>::eye(40), [1e9; 40], 1).unwrap();
    assert_too_large([
        wide.test_fit(&boot(2)).err(),
        wide.test_residuals(&boot(9_999)).err(),
        wide.bootstrap(&boot(1 << 30)).err(),
        Em::new().fit(many).unwrap().parametric_bootstrap(&boot(2)).err(),
    ]);
}
