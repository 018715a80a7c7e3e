//! The profile's page in a browser, and the guide that shows it.

use crate::Folder;
use sha2::{Digest, Sha256};
use std::path::Path;

const GUIDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/guides/profiling.md");
const SCREENSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/guides/profile.png");
const PLANET: &str = include_str!("../../examples/planet.frag");
/// The screenshot holds, under this keyword, a digest of the page that it shows.
const SHOWS: &str = "Page SHA-256";

/// What Chromium prints when it has opened a page.
fn browse(folder: &Folder, page: &str, options: &str) -> String {
    let sandbox = if folder.tool("id -u").trim() == "0" { "--no-sandbox" } else { "" };
    folder.tool(&format!(
        "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=browser {sandbox} --hide-scrollbars {options} file://{}",
        folder.path(page).display()
    ))
}

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_the_page_shows_the_source_as_text_and_answers_the_mouse_and_the_keys() {
    let hostile = r#"// </td></table></script><img src=x onerror="document.title='ran'"> &lt; "é""#;
    let source = format!("{PLANET}{hostile}\n");
    let folder = Folder::new().with("<b>.frag", &source);
    let run = folder.run("run <b>.frag -t pi4 --size 64x36 --frame 640x360 --profile a.html --json").done();
    let (page, checks) = (String::from_utf8(folder.read("a.html")).unwrap(), include_str!("page.js"));
    let source = serde_json::Value::from(source).to_string().replace('<', "\\u003c");
    let page =
        page.replace("</body>", &format!("<script>const SOURCE = {source}, RUN = {run};\n{checks}</script></body>"));
    let folder = folder.with("checked.html", page);
    let document = browse(&folder, "checked.html", "--window-size=1400,900 --dump-dom");
    let verdict = document.split("data-verdict=\"").nth(1).and_then(|rest| rest.split('"').next());
    assert_eq!(verdict, Some("all hold"));
}

/// Does what the guide says. Gives its text with today's output, each run's output, and the folder.
fn follow_guide(guide: &str) -> (String, Vec<String>, Folder) {
    let (mut folder, mut shader) = (Folder::new().with("planet.frag", PLANET), PLANET.to_owned());
    let (mut pieces, mut runs) = (Vec::from_iter(guide.split("```").map(String::from)), Vec::new());
    for block in pieces.iter_mut().skip(1).step_by(2) {
        if let Some(change) = block.strip_prefix("diff\n") {
            let side = |other: char| {
                String::from_iter(
                    change.lines().filter(|it| !it.starts_with(other)).map(|it| format!("{}\n", &it[1..])),
                )
            };
            assert!(shader.contains(&side('+')), "planet.frag lacks\n{}", side('+'));
            shader = shader.replace(&side('+'), &side('-'));
            folder = folder.with("planet.frag", &shader);
        } else if let Some(command) = block.strip_prefix("console\n$ qpuc ").and_then(|rest| rest.lines().next()) {
            let output = folder.run(command).done();
            runs.extend(command.starts_with("run").then(|| output.clone()));
            *block = format!("console\n$ qpuc {command}\n{output}");
        }
    }
    (pieces.join("```"), runs, folder)
}

fn take_screenshot(folder: &Folder, digest: &str) {
    browse(
        folder,
        "planet.html",
        "--window-size=1400,1200 --run-all-compositor-stages-before-draw --screenshot=shot.png",
    );
    let mut reader = png::Decoder::new(std::io::Cursor::new(folder.read("shot.png"))).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    let mut encoder = png::Encoder::new(std::fs::File::create(SCREENSHOT).unwrap(), frame.width, frame.height);
    encoder.set_color(frame.color_type);
    encoder.set_compression(png::Compression::High);
    encoder.add_text_chunk(SHOWS.into(), digest.into()).unwrap();
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
}

fn page_in_screenshot() -> Option<String> {
    let reader =
        png::Decoder::new(std::io::Cursor::new(std::fs::read(Path::new(SCREENSHOT)).ok()?)).read_info().ok()?;
    reader.info().uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == SHOWS).map(|chunk| chunk.text.clone())
}

#[test]
fn the_guide_s_output_and_screenshot_are_today_s_and_its_shader_reaches_60_frames_a_second() {
    let guide = std::fs::read_to_string(GUIDE).unwrap();
    let (today, runs, folder) = follow_guide(&guide);
    let digest = String::from_iter(Sha256::digest(folder.read("planet.html")).iter().map(|byte| format!("{byte:02x}")));
    if std::env::var_os("UPDATE_GOLDENFILES").is_some_and(|value| value == "1") {
        std::fs::write(GUIDE, &today).unwrap();
        if page_in_screenshot().as_ref() != Some(&digest) {
            take_screenshot(&folder, &digest);
        }
    } else {
        assert!(guide == today, "the guide is out of date; UPDATE_GOLDENFILES=1 makes it this:\n{today}");
        assert_eq!(
            page_in_screenshot(),
            Some(digest),
            "UPDATE_GOLDENFILES=1 takes the screenshot again, with Chromium"
        );
    }

    // What the guide's prose says of those runs.
    let rate =
        |run: &String| run.split(" frames a second").next().unwrap().rsplit(' ').next().unwrap().parse().unwrap();
    let rates: Vec<f64> = runs.iter().map(rate).collect();
    assert!(matches!(rates[..], [slow, better, fast] if slow < 30.0 && better < 60.0 && fast > 72.0), "{rates:?}");
    let costliest = |run: &String| run.lines().find(|line| line.contains("planet.frag:")).unwrap().to_owned();
    let is_marching = |row: String| row.contains("gap") || row.contains("i < 64");
    assert!(costliest(&runs[0]).contains("sum +=") && is_marching(costliest(&runs[1])), "{runs:?}");
}
