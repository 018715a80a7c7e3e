//! What a draw drew, and a map of what each pixel cost.

use crate::Report;
use base64::prelude::{BASE64_STANDARD, Engine};
use png::{BitDepth, ColorType};
use qpuc_emu::PixelCosts;

/// From no cost to the most. Each is brighter than the last, so the script can tell a cost from its colour.
const RAMP: [[u8; 3]; 6] = [[8, 8, 24], [62, 24, 110], [150, 40, 110], [226, 80, 60], [250, 165, 30], [252, 250, 180]];
/// The few pixels that cost more than this part of all do not stretch the scale. They waited for cold caches.
const WITHIN_SCALE: f64 = 0.99;

pub fn figures(report: &Report<'_>) -> String {
    let mut html = String::new();
    if let Some(([width, height], png)) = report.picture {
        html += &format!(
            r#"<figure><h2>The picture</h2><img id="picture" alt="What the shader drew" src="{}"><figcaption>{width}x{height}</figcaption></figure>"#,
            address(png),
        );
    }
    let drawn = report.sections.iter().map(|section| &section.profile.pixels).find(|pixels| pixels.size() != [0; 2]);
    let Some(size) = report.picture.map(|(size, _)| size).or(drawn.map(PixelCosts::size)) else { return html };
    if let Some(pixels) = drawn {
        let (png, most) = map(pixels, size, report.starts_at_bottom);
        let stops = RAMP.map(|[red, green, blue]| format!("rgb({red},{green},{blue})")).join(",");
        html += &format!(
            r#"<figure><h2>Each pixel's cost <output id="reading"></output></h2>
<img id="map" alt="A map of the clocks that each pixel took" data-most="{most}" data-ramp="{RAMP:?}" src="{}">
<figcaption>0<i style="background:linear-gradient(90deg,{stops})"></i>{most:.0} QPU clocks</figcaption></figure>"#,
            address(&png),
        );
    }
    format!("<div class=\"pictures\" style=\"--aspect:{:.3}\">{html}</div>\n", f64::from(size[0]) / f64::from(size[1]))
}

fn address(png: &[u8]) -> String {
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png))
}

/// A PNG file, and the cost that has the last colour.
fn map(pixels: &PixelCosts, [width, height]: [u32; 2], starts_at_bottom: bool) -> (Vec<u8>, f32) {
    let rows = (0..height).map(|y| if starts_at_bottom { height - 1 - y } else { y });
    let costs = Vec::from_iter(rows.flat_map(|y| (0..width).map(move |x| pixels.at([x, y]))));
    let mut shaded = Vec::from_iter(costs.iter().copied().filter(|&cost| cost > 0.0));
    let rank = (shaded.len() as f64 * WITHIN_SCALE) as usize;
    let most = if shaded.is_empty() { 1.0 } else { shaded.select_nth_unstable_by(rank, f32::total_cmp).1.ceil() };
    let levels = Vec::from_iter(costs.iter().map(|cost| (255.0 * cost / most).round() as u8));

    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width, height);
    encoder.set_color(ColorType::Indexed);
    encoder.set_depth(BitDepth::Eight);
    encoder.set_palette(Vec::from_iter((0..=u8::MAX).flat_map(colour)));
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&levels));
    written.expect("a picture with a level for each pixel can be written to memory");
    (png, most)
}

fn colour(level: u8) -> [u8; 3] {
    let position = f32::from(level) / 255.0 * (RAMP.len() - 1) as f32;
    let stop = (position as usize).min(RAMP.len() - 2);
    [0, 1, 2].map(|channel| {
        let [from, to] = [stop, stop + 1].map(|stop| f32::from(RAMP[stop][channel]));
        (from + (to - from) * (position - stop as f32)).round() as u8
    })
}
