//! A report as one web page, which needs nothing else. All of it is there without its script, which only chooses what
//! to show.

mod listing;
mod markup;
mod pictures;

use crate::report::{KINDS, lanes, share};
use crate::{FrameTime, Report};
use markup::{bar, escape, grouped};

/// Nothing in a shader's text could load or send anything, even if it got past the escaping.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
const WANTED_RATE: f64 = 60.0;
/// How many of the costliest rows the summary links to.
const LINKED: usize = 5;
const MEANINGS: [&str; 4] = [
    "Instructions that compute, move or branch",
    "Instructions that feed or read the texture and memory unit, and waits for lookups that the cache answers",
    "Idle instructions, and waits for special functions, for code, for uniforms and at barriers",
    "Waits for accesses that miss the cache",
];

impl Report<'_> {
    pub fn to_html(&self) -> String {
        let (title, target, cycles) = (escape(&self.title), self.target, self.cost().time.total());
        let sections = self.sections.iter().enumerate().map(|(at, section)| listing::section(at, section, cycles));
        format!(
            r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title} on {target}: a qpuc profile</title>
<style>
{style}</style>
</head>
<body>
<header><h1>{title}</h1><p>on {target}, {qpus} QPUs at {megahertz} MHz. Every figure is modelled, and none is measured on a board.</p></header>
<div class="summary">
<div class="cards">{frame}{run}{costliest}</div>
{pictures}</div>
{sections}<footer>Made by qpuc {version}. Choose a line, or move with the arrow keys, to see its instructions. An instruction holds two
operations, and is charged to the line of one of them. The model leaves out the rasteriser, blending, and other users of memory.</footer>
<script>
{script}</script>
</body>
</html>
"#,
            style = include_str!("style.css"),
            script = include_str!("script.js"),
            version = env!("CARGO_PKG_VERSION"),
            qpus = self.rates.qpus,
            megahertz = self.rates.megahertz,
            frame = self.frame.as_ref().map(frame_card).unwrap_or_default(),
            run = self.run_card(),
            costliest = self.costliest_card(),
            pictures = pictures::figures(self),
            sections = String::from_iter(sections),
        )
    }

    fn run_card(&self) -> String {
        let (cost, milliseconds) = (self.cost(), self.milliseconds());
        let key = KINDS.iter().zip(MEANINGS).zip(cost.time.parts()).map(|((kind, meaning), cycles)| {
            let percent = 100.0 * share(cycles, cost.time.total());
            format!(r#"<li title="{meaning}"><i class="{kind}"></i>{kind} <b>{percent:.0}%</b></li>"#)
        });
        format!(
            r#"<div class="card"><h2>This run</h2><p class="big"><span id="cycles">{}</span> <small>cycles</small></p>{}
<ul class="key">{}</ul><p>{milliseconds:.3} ms, QPUs {:.0}% busy, {:.1} lanes</p></div>"#,
            grouped(cost.time.total()),
            bar(cost.time, cost.time.total()),
            String::from_iter(key),
            100.0 * self.busy,
            lanes(cost),
        )
    }

    fn costliest_card(&self) -> String {
        let cycles = self.cost().time.total();
        let items = self.ranking().into_iter().take(LINKED).map(|(section, row)| {
            format!(
                r##"<li><a href="#{}"><b>{:.1}%</b><span>{}</span><code>{}</code></a></li>"##,
                listing::id(section, row),
                100.0 * share(row.cost.time.total(), cycles),
                escape(&self.sections[section].place(row)),
                escape(row.text.trim()),
            )
        });
        format!(r#"<div class="card costliest"><h2>Costliest</h2><ol>{}</ol></div>"#, String::from_iter(items))
    }
}

fn frame_card(frame: &FrameTime) -> String {
    let (milliseconds, budget) = (frame.milliseconds(), 1e3 / WANTED_RATE);
    let (class, verdict) = match milliseconds <= budget {
        true => ("holds", format!("Holds {WANTED_RATE}, with {:.0}% to spare", 100.0 * (1.0 - milliseconds / budget))),
        false => ("misses", format!("{:.1} times too slow for {WANTED_RATE}", milliseconds / budget)),
    };
    let percent = |time: f64| 100.0 * time / milliseconds.max(budget);
    format!(
        r#"<div class="card {class}"><h2>A frame of {}</h2><p class="big">{:.1} <small>frames a second</small></p>
<div class="budget" title="The mark is at {budget:.1} ms"><i style="width:{:.1}%"></i><u style="left:{:.1}%"></u></div>
<p title="{}"><b class="verdict">{verdict}</b><br>{milliseconds:.2} ms, bound by {}</p><p title="{}">{}</p></div>"#,
        frame.name(),
        frame.frames_a_second(),
        percent(milliseconds),
        percent(budget),
        frame.parts(),
        frame.bound(),
        frame.error().unwrap_or_default(),
        frame.error_percent().map(|percent| format!("Sampling error within {percent}%")).unwrap_or_default(),
    )
}
