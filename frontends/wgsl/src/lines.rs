//! Line numbers for naga's SPIR-V, in linear time.
//!
//! naga counts the lines before each statement afresh. So it is shown a stand-in for the source: one line, with a
//! blank for each line of the real text. A statement on line 7 is moved to the seventh blank, naga soon finds it to be
//! in column 7, and [`restore`] makes that the line again.

use naga::{Block, Module, Span};

/// Even blanks take time to pass over, so later lines are given as 0, which is no line.
const MOST_LINES: usize = 1 << 15;
const HEADER_WORDS: usize = 5;
const OP_LINE: u32 = 4 << 16 | 8;

/// Moves the module's statements, and gives the stand-in.
pub fn abridge(module: &mut Module, text: &str) -> String {
    let ends = Vec::from_iter(text.match_indices('\n').map(|(offset, _)| offset).take(MOST_LINES));
    let functions = module.functions.iter_mut().map(|(_, function)| function);
    let functions = functions.chain(module.entry_points.iter_mut().map(|entry| &mut entry.function));
    let mut blocks: Vec<&mut Block> = functions.map(|function| &mut function.body).collect();
    while let Some(block) = blocks.pop() {
        for (statement, span) in block.span_iter_mut() {
            if let Some(span) = span {
                let start = span.to_range().map_or(0, |range| range.start);
                let blank = ends.partition_point(|&end| end < start) as u32;
                *span = Span::new(blank, blank);
            }
            blocks.extend(crate::inner_blocks(statement));
        }
    }
    " ".repeat(ends.len())
}

pub fn restore(words: &mut [u32]) {
    let mut offset = HEADER_WORDS;
    while offset < words.len() {
        if let [OP_LINE, _file, line, column, ..] = &mut words[offset..] {
            (*line, *column) = (if *column as usize > MOST_LINES { 0 } else { *column }, 0);
        }
        offset += (words[offset] as usize >> 16).max(1);
    }
}
