//! The loops and reductions of numeric kernels.

use super::Writer;
use crate::OWN_WORDS;
use crate::tree::{Memory, Walk};
use qpuc_ir::{AluOp, Type};

impl Writer<'_> {
    pub(super) fn walk(&mut self, Walk { shape, first, count }: Walk, variable: u32, row: &str, random: &str) {
        let (row, random) = (self.value(format!("and {row}, 7")), self.value(format!("and {random}, 15")));
        // A pitch that is known only at run time hides the row's alignment.
        let pitch = match count {
            Some(_) => shape.alignment.to_string(),
            None => {
                let word = self.value("load.push 4");
                let odd = self.value(format!("and {word}, 16"));
                self.value(format!("ushr {}, {odd}", u32::from(shape.alignment) * 0x1_0001))
            }
        };
        let pitch = self.value(format!("and {pitch}, 0xffff"));
        let start = self.value(format!("imul {row}, {pitch}"));
        let limit = count.map_or(random, |count| count.to_string());

        let name = self.value(format!("loop {first}, 0"));
        let (counter, mut digest) = (self.value("phi"), self.value("phi"));
        let goes_on = self.value(format!("{} {counter}, {limit}", if first < 0 { AluOp::Ilt } else { AluOp::Ult }));
        self.line(format!("if {goes_on}\nelse\nexit {name}, {digest}\nend"));
        let along = self.value(format!("imul {counter}, {}", shape.bits / 8 * shape.components));
        let offset = self.value(format!("iadd {start}, {along}"));
        let buffer = if shape.memory == Memory::Input { "ssbo read_only %input" } else { "ubo %uniforms" };
        let load = format!("load.{buffer}, {offset} base=32 align_mul={}", shape.bits / 8);
        let element = self.typed(Some(Type::vector(shape.bits, shape.components)), load);
        for component in 0..shape.components {
            let scalar = self.value(format!("extract.{component} {element}"));
            let (word, turned) = (self.resized(32, AluOp::U2u, &scalar), self.value(format!("ror {digest}, 7")));
            digest = self.value(format!("iadd {turned}, {word}"));
        }
        let next = self.value(format!("iadd {counter}, 1"));
        self.line(format!("continue {name}, {next}, {digest}\nend"));
        let result = self.value("phi");
        self.assign(variable, &result);
    }

    pub(super) fn reduce(&mut self, variable: u32, left: u32, word: &str, slot: &str) {
        let (size, own) = (self.program.size, self.value("shl %local, 2"));
        let (base, mut count) = (4 * OWN_WORDS * size, size);
        self.line(format!("store.shared {word}, {own} base={base}\nbarrier workgroup"));
        while count > left {
            let takes_part = self.value(format!("ult %local, {}", count / 2));
            count = count.div_ceil(2);
            self.line(format!("if {takes_part}"));
            let [mine, other] =
                [0, count].map(|slot| self.value(format!("load.shared {own} base={}", base + 4 * slot)));
            let turned = self.value(format!("ror {mine}, 7"));
            let sum = self.value(format!("iadd {turned}, {other}"));
            self.line(format!("store.shared {sum}, {own} base={base}\nend\nbarrier workgroup"));
        }
        let slot = self.value(format!("urem {slot}, {size}"));
        let offset = self.value(format!("shl {slot}, 2"));
        let taken = self.value(format!("load.shared {offset} base={base}\nbarrier workgroup"));
        self.assign(variable, &taken);
    }
}
