//! Each program's size over Mesa's, as an SVG scatter plot.

use qpuc_compiler::{Stage, Target};
use std::fmt;

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 400.0;
const MARGIN: f64 = 56.0;
/// The horizontal axis is logarithmic, between these sizes.
const SIZES: (f64, f64) = (4.0, 20_000.0);
const HIGHEST_RATIO: f64 = 1.5;
/// Colours that differ to colour-blind eyes too.
const SERIES: [(Stage, &str); 4] = [
    (Stage::Vertex, "#0072b2"),
    (Stage::Geometry, "#cc79a7"),
    (Stage::Fragment, "#e69f00"),
    (Stage::Compute, "#009e73"),
];

pub struct Point {
    pub stage: Stage,
    pub mesa_instructions: f64,
    pub ratio: f64,
}

pub struct Plot<'a> {
    pub target: Target,
    pub points: &'a [Point],
}

/// What lies outside an axis is drawn at its end.
fn x(size: f64) -> f64 {
    MARGIN + (WIDTH - 2.0 * MARGIN) * (size / SIZES.0).log(SIZES.1 / SIZES.0).clamp(0.0, 1.0)
}

fn y(ratio: f64) -> f64 {
    HEIGHT - MARGIN - (HEIGHT - 2.0 * MARGIN) * (ratio / HIGHEST_RATIO).min(1.0)
}

fn label(f: &mut fmt::Formatter<'_>, x: f64, y: f64, text: impl fmt::Display) -> fmt::Result {
    writeln!(f, r#"<text x="{x:.0}" y="{y:.0}">{text}</text>"#)
}

impl fmt::Display for Plot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let style = r#"font-family="sans-serif" font-size="13" text-anchor="middle""#;
        writeln!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" {style}>"#)?;
        writeln!(f, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
        label(
            f,
            WIDTH / 2.0,
            22.0,
            format_args!("Instructions over Mesa's on {}, a dot for each program", self.target),
        )?;
        for ratio in (0..=6).map(|quarters| f64::from(quarters) / 4.0) {
            let colour = if ratio == 1.0 { "black" } else { "#ddd" };
            writeln!(f, r#"<path d="M{MARGIN} {:.0}H{}" stroke="{colour}"/>"#, y(ratio), WIDTH - MARGIN)?;
            label(f, MARGIN - 22.0, y(ratio) + 4.0, format_args!("{ratio:.2}"))?;
        }
        for size in [10.0, 100.0, 1000.0, 10_000.0] {
            label(f, x(size), y(0.0) + 18.0, size)?;
        }
        label(f, WIDTH / 2.0, HEIGHT - 14.0, "Mesa's instructions")?;
        for (place, (stage, colour)) in (1..).zip(SERIES) {
            writeln!(f, r#"<g fill="{colour}">"#)?;
            label(f, WIDTH * f64::from(place) / 5.0, 44.0, format_args!("● {stage}"))?;
            for point in self.points.iter().filter(|point| point.stage == stage) {
                let (x, y) = (x(point.mesa_instructions), y(point.ratio));
                write!(f, r#"<circle cx="{x:.0}" cy="{y:.0}" r="2.5" opacity=".6"/>"#)?;
            }
            writeln!(f, "</g>")?;
        }
        writeln!(f, "</svg>")
    }
}

#[cfg(test)]
mod tests {
    use super::{Plot, Point};
    use qpuc_compiler::{Stage, Target};

    #[test]
    fn a_program_as_long_as_mesas_lies_on_the_black_line() {
        let points = [Point { stage: Stage::Compute, mesa_instructions: 4.0, ratio: 1.0 }];
        let svg = Plot { target: Target::V3d42, points: &points }.to_string();
        assert!(
            svg.contains(r#"<path d="M56 152H704" stroke="black"/>"#) && svg.contains(r#"<circle cx="56" cy="152""#)
        );
    }
}
