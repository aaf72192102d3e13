//! The look that all pictures share.

use std::error::Error;
use std::path::PathBuf;

use plotters::coord::Shift;
use plotters::prelude::*;

pub type Outcome = Result<(), Box<dyn Error>>;

pub const COLOURS: [RGBColor; 3] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115)];
pub const FONT: (&str, u32) = ("sans-serif", 17);

/// Draws an SVG into the folder named on the command line, or else the temporary one.
pub fn picture<Draw>(name: &str, title: &str, draw: Draw) -> Outcome
where
    Draw: for<'a, 'b> FnOnce(&mut ChartBuilder<'a, '_, SVGBackend<'b>>) -> Outcome,
{
    let folder = std::env::args_os().nth(1).map_or_else(std::env::temp_dir, PathBuf::from);
    let path = folder.join(name);
    let area: DrawingArea<_, Shift> = SVGBackend::new(&path, (720, 400)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area);
    chart.caption(title, (FONT.0, 21)).margin(16).x_label_area_size(48).y_label_area_size(68);
    draw(&mut chart)?;
    area.present()?;
    println!("Wrote {}", path.display());
    Ok(())
}

/// A short stroke for a legend.
pub fn stroke(colour: RGBColor) -> impl Fn((i32, i32)) -> PathElement<(i32, i32)> {
    move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(3))
}

pub fn legend<'a, 'b: 'a, C: CoordTranslate>(
    chart: &mut ChartContext<'a, SVGBackend<'b>, C>,
    position: SeriesLabelPosition,
) -> Outcome {
    let mut labels = chart.configure_series_labels();
    Ok(labels.position(position).label_font(FONT).background_style(WHITE.mix(0.9)).draw()?)
}
