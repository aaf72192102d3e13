//! Plain against accelerated EM, on two binomials for the boys in 6,115 Saxon families of twelve.

mod plotting;

use std::ops::ControlFlow;
use std::sync::mpsc;

use emboot::Em;
use emboot::models::{BinomialMixture, BinomialParams};
use emboot::ndarray::array;
use plotters::prelude::*;
use plotting::{COLOURS, FONT, Outcome};

fn main() -> Outcome {
    let families = [3, 24, 104, 286, 670, 1033, 1343, 1112, 829, 478, 181, 45, 7];
    let model = BinomialMixture::from_counts(0..=12, [12; 13], families, 2)?;
    let start = BinomialParams::new(array![0.5, 0.5], array![0.3, 0.7])?;

    let mut curves = Vec::new();
    for (name, em) in [("default", Em::new()), ("plain EM", Em::new().plain())] {
        let (sender, steps) = mpsc::channel();
        let watched = em.observe(move |now| {
            sender.send(now).map_or(ControlFlow::Break(()), ControlFlow::Continue)
        });
        let fit = watched.fit_from(model.clone(), start.clone())?;
        let label = format!("{name}: {} E-steps", fit.e_steps());
        println!("{label}, weight {:.6}", fit.params().weights()[0]);

        let gaps = steps
            .try_iter()
            .map(|now| (now.e_steps as f64, (fit.log_likelihood() - now.log_likelihood).max(1e-9)));
        // Thinned, since thousands of points share a pixel.
        let mut points: Vec<(f64, f64)> = gaps.collect();
        points.dedup_by(|next, kept| next.0 < 1.02 * kept.0);
        curves.push((label, points));
    }

    plotting::picture("convergence.svg", "Saxony table, two binomials, same start", |chart| {
        let mut chart =
            chart.build_cartesian_2d((1.0..9e3).log_scale(), (1e-9..1e3).log_scale())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .label_style(FONT)
            .x_desc("E-steps")
            .x_label_formatter(&|steps| format!("{steps:.0}"))
            .y_desc("log-likelihood below the maximum")
            .y_label_formatter(&|gap| format!("{gap:.0e}"))
            .draw()?;
        for ((label, points), colour) in curves.into_iter().zip(COLOURS) {
            let line = LineSeries::new(points, colour.stroke_width(3));
            chart.draw_series(line)?.label(label).legend(plotting::stroke(colour));
        }
        plotting::legend(&mut chart, SeriesLabelPosition::Coordinate(270, 160))
    })
}
