//! Has glslang work out the array lengths that the scan cannot be sure of, such as `K.x` or `max(N, 4)`.
//!
//! A large array costs nothing to parse, only to make SPIR-V for. And glslang's message about an index that is out of
//! range gives the index. So a copy of the text has each such length index a `vec2`, and the errors have the values.

use super::{Excess, check_text, scan};
use crate::Stage;
use crate::code::Code;
use crate::ffi::{Log, Rules, Shader};

/// Checks the text that is to be compiled, with the true lengths of its arrays.
pub fn check_lengths(text: &str, stage: Stage, rules: Rules) -> Result<(), Excess> {
    // Faulty text gets no further than the parser, and is left for the real compile to report.
    if Shader::parse(stage, rules, text).is_err() {
        return Ok(());
    }
    // The length keeps its value and its type, for others may depend on it. The file's name tells the errors apart.
    let questions = check_text(text)?.into_iter().map(|bytes| {
        let (start, length) = (bytes.start, &text[bytes]);
        (start, format!("\n#line 1 \"{start}\"\nfloat[1](vec2(0)[{length}]).length() == 0 ? {length} : "))
    });
    let asked = Code::new(text).with(questions.collect());
    let Some(Log(log)) = Shader::all_errors(stage, rules, &asked) else { return Ok(()) };
    scan(text, &log.lines().filter_map(answer).collect()).map(drop)
}

/// Where a length starts, and its value.
fn answer(error: &str) -> Option<(usize, usize)> {
    let (start, message) = error.strip_prefix("ERROR: ")?.split_once(':')?;
    let (_, value) = message.split_once("vector index out of range")?;
    Some((start.parse().ok()?, value.trim_matches([' ', '\'']).parse().ok()?))
}
