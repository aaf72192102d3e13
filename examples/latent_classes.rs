//! A whole latent class analysis: seven pathologists each rated 118 slides for carcinoma, with no
//! gold standard (Agresti, Categorical Data Analysis, 2nd edition, Table 13.1).

mod plotting;

use std::ops::ControlFlow;

use emboot::bootstrap::Bootstrap;
use emboot::models::{Bernoulli, BernoulliMixture, BernoulliParams, MixtureFigures};
use emboot::ndarray::Array2;
use emboot::{Bounds, Em};
use indicatif::{ProgressBar, ProgressFinish};
use plotters::prelude::*;
use plotting::{COLOURS, FONT, Outcome};

const RATERS: [&str; 7] = ["A", "B", "C", "D", "E", "F", "G"];
/// Each pattern of ratings, and how many slides got it.
#[rustfmt::skip]
const SLIDES: [(u8, u32); 20] = [
    (0b0000000, 34), (0b0000100, 2), (0b0100000, 6), (0b0100001, 1), (0b0100100, 4),
    (0b0100101, 5), (0b1000000, 2), (0b1010101, 1), (0b1100000, 2), (0b1100001, 1),
    (0b1100100, 2), (0b1100101, 7), (0b1100111, 1), (0b1101001, 1), (0b1101101, 2),
    (0b1101111, 3), (0b1110101, 13), (0b1110111, 5), (0b1111101, 10), (0b1111111, 16),
];

fn with_progress_bar(resamples: usize) -> Bootstrap {
    let bar = ProgressBar::new(resamples as u64).with_finish(ProgressFinish::AndClear);
    Bootstrap::new().resamples(resamples).seed(1).observe(move |now| {
        bar.set_position(now.done as u64);
        ControlFlow::Continue(())
    })
}

fn main() -> Outcome {
    let patterns = Array2::from_shape_fn((20, 7), |(row, rater)| SLIDES[row].0 >> (6 - rater) & 1);
    let model = BernoulliMixture::from_counts(&patterns, SLIDES.map(|slides| slides.1), 1)?;

    println!("== How many classes? ==");
    let comparison = model.with_item_names(RATERS)?.compare_classes(1..=4, &Em::new())?;
    println!("{comparison}");
    for smaller in &comparison.fits()[1..3] {
        let test = smaller.test_one_more_class(&Em::new(), &with_progress_bar(199))?;
        println!("{test}");
    }

    println!("== The chosen fit ==");
    let fit = comparison.best_by_bic();
    println!("{fit}");
    let worst = fit.bivariate_residuals()?[0];
    let (first, second) = (RATERS[worst.items.0], RATERS[worst.items.1]);
    println!("Largest bivariate residual: {:.2}, of {first} and {second}\n", worst.residual);

    println!("== Its bootstrap ==");
    let refits = fit.bootstrap(&with_progress_bar(1_999))?;
    println!("{refits}");
    draw_profiles(fit.params(), &refits.confidence_intervals(0.95)?)
}

fn draw_profiles(params: &BernoulliParams, ends: &Bounds<MixtureFigures<Bernoulli>>) -> Outcome {
    let title = "Three classes of slides, with 95% bootstrap intervals";
    plotting::picture("profiles.svg", title, |chart| {
        let mut chart = chart.build_cartesian_2d(-0.5..8.6, -0.03..1.03)?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .label_style(FONT)
            .x_desc("pathologist")
            .x_label_formatter(&|&at| RATERS.get(at as usize).unwrap_or(&"").to_string())
            .y_desc("probability of rating carcinoma")
            .y_labels(6)
            .draw()?;
        for (class, colour) in COLOURS.into_iter().enumerate().take(params.classes()) {
            let [lower, estimate, upper] = [&ends.lower, params, &ends.upper]
                .map(|figures| figures.probabilities().row(class).to_vec());
            let at = |rater: usize| rater as f64 + 0.12 * (class as f64 - 1.0);
            let points = (0..7).map(|rater| (at(rater), estimate[rater]));
            chart
                .draw_series(
                    LineSeries::new(points, colour.filled().stroke_width(2)).point_size(4),
                )?
                .label(format!("class {}: {:.0}%", class + 1, 100.0 * params.weights()[class]))
                .legend(plotting::stroke(colour));
            let bar = |r: usize| {
                ErrorBar::new_vertical(at(r), lower[r], estimate[r], upper[r], colour, 8)
            };
            // An estimate on a boundary has no interval.
            chart.draw_series((0..7).filter(|&rater| !lower[rater].is_nan()).map(bar))?;
        }
        plotting::legend(&mut chart, SeriesLabelPosition::MiddleRight)
    })
}
