//! Writing a program's tree as IR text.

use super::tree::{Kind, Memory, Node, Shape};
use super::{COUNTER_WORDS, FLAGS, INPUT_WORDS, OWN_WORDS, PUSH_WORDS, Program};
use qpuc_ir::{AluOp, Type};
use std::fmt::Display;

const ARRAY_WORDS: u32 = 8;

/// A construct that a jump can name.
struct Scope {
    name: String,
    /// For a loop, its iteration and the next.
    iterations: Option<[String; 2]>,
}

struct Writer<'a> {
    program: &'a Program,
    text: String,
    values: u32,
    scopes: Vec<Scope>,
    /// The current arm has had its jump, so the rest of it is left out.
    has_jumped: bool,
}

pub(super) fn text(program: &Program) -> String {
    let (size, own_bytes) = (program.size, 4 * OWN_WORDS);
    let mut text =
        format!("qir 1\nstage compute\nworkgroup_size {size} 1 1\nshared_bytes {}\n", (own_bytes + 4) * size);
    for index in 0..program.variables {
        text += &format!("variable @v{index} local u32\ninitializer {index}\n");
    }
    for index in 0..FLAGS {
        text += &format!("variable @f{index} local bool\ninitializer {}\n", index % 2);
    }
    text += &format!(
        "variable @array local [{ARRAY_WORDS}]u32\ninitializer{}
        push_constant \"words\" offset=0 type=u32 length={PUSH_WORDS} array_stride=4
        descriptor @input storage_buffer binding=0
        descriptor @uniforms uniform_buffer binding=1
        descriptor @output storage_buffer binding=2
        descriptor @counters storage_buffer binding=3
        main
        %input = resource @input, 0
        %uniforms = resource @uniforms, 0
        %output = resource @output, 0
        %counters = resource @counters, 0
        %id = system.global_invocation_id.x
        %local = system.local_invocation_index
        %workgroup = system.workgroup_id.x
        %own_output = imul %id, {}
        %own_shared = imul %local, {own_bytes}\n",
        " 5".repeat(ARRAY_WORDS as usize),
        4 * program.output_words(),
    );
    let mut writer = Writer { program, text, values: 0, scopes: Vec::new(), has_jumped: false };
    if program.body.contains(|kind| kind.memory() == Some(Memory::Shared)) {
        for base in (0..own_bytes).step_by(4) {
            writer.line(format!("store.shared %id, %own_shared base={base}"));
        }
    }
    writer.statement(&program.body);
    writer.text + "return\n"
}

impl Writer<'_> {
    fn line(&mut self, line: impl Display) {
        self.text += &format!("{line}\n");
    }

    fn typed(&mut self, ty: Option<Type>, instruction: impl Display) -> String {
        self.values += 1;
        let name = format!("%{}", self.values);
        self.line(format!("{name}{} = {instruction}", ty.map(|ty| format!(": {ty}")).unwrap_or_default()));
        name
    }

    fn value(&mut self, instruction: impl Display) -> String {
        self.typed(None, instruction)
    }

    fn resized(&mut self, bits: u8, op: AluOp, value: &str) -> String {
        self.typed(Some(Type::scalar(bits)), format!("{op} {value}"))
    }

    fn assign(&mut self, variable: u32, value: &str) {
        let pointer = self.value(format!("var @v{}", variable % self.program.variables));
        self.line(format!("store_var {pointer}, {value}"));
    }

    fn end(&mut self, marker: &str) {
        self.line(marker);
        self.has_jumped = false;
    }

    fn statement(&mut self, node: &Node) {
        if self.has_jumped {
            return;
        }
        match (node.kind, &node.children[..]) {
            (Kind::Sequence, statements) => statements.iter().for_each(|statement| self.statement(statement)),
            (Kind::If, [condition, then, otherwise]) => {
                let condition = self.expression(condition);
                self.line(format!("if {condition}"));
                self.statement(then);
                self.end("else");
                self.statement(otherwise);
                self.end("end");
            }
            (Kind::Block, [body]) => {
                let name = self.value("block");
                self.scopes.push(Scope { name, iterations: None });
                self.statement(body);
                self.scopes.pop();
                self.end("end");
            }
            (Kind::Loop { tests_first }, [count, body]) => {
                let count = self.expression(count);
                let count = self.value(format!("and {count}, 3"));
                self.repeat(&count, tests_first, body);
            }
            (Kind::Twice, [body]) => {
                // A jump out of it could leave a barrier waiting.
                let name = self.value("loop false");
                let again = self.typed(Some(Type::BOOL), "phi");
                self.statement(body);
                self.line(format!("if {again}\nexit {name}\nend\ncontinue {name}, true\nend"));
            }
            (Kind::Exit(levels) | Kind::Continue(levels), _) if !self.scopes.is_empty() => {
                let scope = &self.scopes[self.scopes.len() - 1 - levels as usize % self.scopes.len()];
                self.line(match (node.kind, &scope.iterations) {
                    (Kind::Continue(_), Some([_, next])) => format!("continue {}, {next}", scope.name),
                    _ => format!("exit {}", scope.name),
                });
                self.has_jumped = true;
            }
            (kind, children) => {
                let operands: Vec<String> = children.iter().map(|child| self.expression(child)).collect();
                self.effect(kind, &operands);
            }
        }
    }

    fn repeat(&mut self, count: &str, tests_first: bool, body: &Node) {
        let name = self.value("loop 0");
        let iteration = self.value("phi");
        let next = self.value(format!("iadd {iteration}, 1"));
        let leave = |writer: &mut Self, bound: &str| {
            let done = writer.value(format!("ule {bound}, {iteration}"));
            writer.line(format!("if {done}\nexit {name}\nend"));
        };
        if tests_first {
            leave(self, count);
        } else if body.contains(|kind| matches!(kind, Kind::Continue(_))) {
            // A `continue` passes by the test at the bottom.
            leave(self, "5");
        }
        self.scopes.push(Scope { name: name.clone(), iterations: Some([iteration.clone(), next.clone()]) });
        self.statement(body);
        self.scopes.pop();
        if !self.has_jumped {
            if !tests_first {
                leave(self, count);
            }
            self.line(format!("continue {name}, {next}"));
        }
        self.end("end");
    }

    fn effect(&mut self, kind: Kind, operands: &[String]) {
        match (kind, operands) {
            (Kind::Assign(variable), [value]) => self.assign(variable, value),
            (Kind::AssignFlag(flag), [value]) => {
                let pointer = self.value(format!("var @f{flag}"));
                self.line(format!("store_var {pointer}, {value}"));
            }
            (Kind::LoadInto(shape, first), [index]) => {
                let vector = self.load(shape, index);
                for component in 0..shape.components {
                    let scalar = self.value(format!("extract.{component} {vector}"));
                    let word = self.resized(32, if first % 2 == 0 { AluOp::U2u } else { AluOp::I2i }, &scalar);
                    self.assign(first + u32::from(component), &word);
                }
            }
            (Kind::Store(shape, mask), [index, words @ ..]) => {
                let scalars: Vec<String> =
                    words.iter().map(|word| self.resized(shape.bits, AluOp::U2u, word)).collect();
                let vector =
                    self.value(format!("{} {}", if words.len() > 1 { "vec" } else { "mov" }, scalars.join(", ")));
                match self.address(shape, index) {
                    (None, pointer) => self.line(format!("store_var {pointer}, {vector}")),
                    (Some(space), address) => self.line(format!("store.{space} {vector}, {address} mask={mask}")),
                }
            }
            (Kind::Atomic(memory, op, variable), [index, data @ ..]) => {
                let (space, address) = self.address(Shape::word(memory), index);
                let data = data[..op.data_operands()].join(", ");
                let old = self.value(format!("atomic.{op}.{} {address}, {data}", space.unwrap_or_default()));
                self.assign(variable, &old);
            }
            (Kind::Count(op), [index, word]) => {
                // Each operation has counters of its own, as different ones do not commute.
                let base = 4 * COUNTER_WORDS as usize * op as usize;
                let offset = self.value(format!("and {index}, {}", 4 * (COUNTER_WORDS - 1)));
                self.line(format!("atomic.{op}.ssbo %counters, {offset}, {word} base={base}"));
            }
            (Kind::Exchange(variable), [word, other]) => {
                let (size, own) = (self.program.size, self.value("shl %local, 2"));
                let other = self.value(format!("urem {other}, {size}"));
                let (other, base) = (self.value(format!("shl {other}, 2")), 4 * OWN_WORDS * size);
                self.line(format!("store.shared {word}, {own} base={base}\nbarrier workgroup"));
                let taken = self.value(format!("load.shared {other} base={base}\nbarrier workgroup"));
                self.assign(variable, &taken);
            }
            (Kind::Keep(variable), _) => {
                let value = self.expression(&Node::new(Kind::Variable(variable), []));
                self.line(format!("store.ssbo {value}, %output, %own_output base={}", 4 * (OWN_WORDS + variable)));
            }
            // A jump with nothing around it.
            _ => {}
        }
    }

    /// The space and the text of the address, or a pointer to a variable.
    fn address(&mut self, shape: Shape, index: &str) -> (Option<&'static str>, String) {
        let (space, handle, words, own) = match shape.memory {
            Memory::Input => ("ssbo", "read_only %input,", INPUT_WORDS, None),
            Memory::Uniforms => ("ubo", "%uniforms,", INPUT_WORDS, None),
            Memory::Push => ("push", "", PUSH_WORDS, None),
            Memory::Output => ("ssbo", "%output,", OWN_WORDS, Some("%own_output")),
            Memory::Shared => ("shared", "", OWN_WORDS, Some("%own_shared")),
            Memory::Array => {
                let (array, index) =
                    (self.value("var @array"), self.value(format!("and {index}, {}", ARRAY_WORDS - 1)));
                return (None, self.value(format!("index {array}, {index}")));
            }
        };
        // An access starts in the first half, so that a vector ends in bounds.
        let alignment = u32::from(shape.alignment);
        let index = self.value(format!("and {index}, {}", 2 * words / alignment - 1));
        let mut offset = self.value(format!("imul {index}, {alignment}"));
        if let Some(own) = own {
            offset = self.value(format!("iadd {own}, {offset}"));
        }
        (Some(space), format!("{handle} {offset} align_mul={alignment}"))
    }

    fn load(&mut self, shape: Shape, index: &str) -> String {
        let instruction = match self.address(shape, index) {
            (None, pointer) => format!("load_var {pointer}"),
            (Some(space), address) => format!("load.{space} {address}"),
        };
        self.typed(Some(Type::vector(shape.bits, shape.components)), instruction)
    }

    fn expression(&mut self, node: &Node) -> String {
        let operands: Vec<String> = node.children.iter().map(|child| self.expression(child)).collect();
        let list = operands.join(", ");
        match node.kind {
            Kind::Constant(bits) => self.value(format!("const {bits}")),
            Kind::Truth(truth) => truth.to_string(),
            Kind::Variable(index) => {
                let pointer = self.value(format!("var @v{index}"));
                self.value(format!("load_var {pointer}"))
            }
            Kind::Flag(index) => {
                let pointer = self.value(format!("var @f{index}"));
                self.typed(Some(Type::BOOL), format!("load_var {pointer}"))
            }
            Kind::Iteration(levels) => {
                let loops = self.scopes.iter().rev().filter_map(|scope| scope.iterations.as_ref());
                loops.cycle().nth(levels as usize).map_or("%local".into(), |[iteration, _]| iteration.clone())
            }
            Kind::Invocation => "%id".into(),
            Kind::Workgroup => "%workgroup".into(),
            Kind::Load(memory) => self.load(Shape::word(memory), &list),
            Kind::Alu(op, width) => self.arithmetic(op, width, operands),
            Kind::Select => self.value(format!("select {list}")),
            Kind::Float { first, second, round } => {
                let [a, b, c] = [0, 1, 2].map(|position| self.small_float(&operands[position]));
                let inner = self.value(format!("{first} {a}, {b}"));
                let outer = self.value(format!("{second} {inner}, {c}"));
                let scaled = self.value(format!("fmul {outer}, 0.25"));
                let rounded = self.value(format!("{round} {scaled}"));
                self.value(format!("f2i {rounded}"))
            }
            Kind::Compare(op) if op.operands()[0] == Some(qpuc_ir::Kind::Float) => {
                let [a, b] = [0, 1].map(|position| self.small_float(&operands[position]));
                self.value(format!("{op} {a}, {b}"))
            }
            Kind::Compare(op) | Kind::Logic(op) => self.value(format!("{op} {list}")),
            Kind::Combine(op, scan) => self.value(format!("subgroup.combine.{op}.{scan} {list}")),
            Kind::BroadcastFirst => self.value(format!("subgroup.broadcast_first {list}")),
            Kind::Ballot => self.value(format!("subgroup.ballot {list}")),
            Kind::Any => self.value(format!("subgroup.any {list}")),
            Kind::All => self.value(format!("subgroup.all {list}")),
            Kind::Elect => self.value("subgroup.elect"),
            statement => unreachable!("{statement:?} has no value"),
        }
    }

    fn small_float(&mut self, word: &str) -> String {
        let small = self.value(format!("ishr {word}, 25"));
        self.value(format!("i2f {small}"))
    }

    fn arithmetic(&mut self, op: AluOp, width: u8, mut operands: Vec<String>) -> String {
        let first = operands[0].clone();
        for (position, operand) in operands.iter_mut().enumerate() {
            *operand = match op {
                AluOp::Ubfe | AluOp::Ibfe | AluOp::Bfi if op.is_count(position) => {
                    self.value(format!("and {operand}, 15"))
                }
                // Neither 0 nor -1.
                AluOp::Udiv | AluOp::Urem | AluOp::Idiv | AluOp::Irem | AluOp::Imod if position == 1 => {
                    let even = self.value(format!("and {operand}, -2"));
                    self.value(format!("or {even}, 2"))
                }
                _ if width == 32 || op.is_count(position) => continue,
                _ if width == 64 => self.value(format!("pack64 {first}, {operand}")),
                _ => self.resized(width, AluOp::U2u, operand),
            };
        }
        let result = self.value(format!("{op} {}", operands.join(", ")));
        match width {
            32 => result,
            64 => {
                let [low, high] = ["low32", "high32"].map(|half| self.value(format!("{half} {result}")));
                self.value(format!("iadd {low}, {high}"))
            }
            _ => self.resized(32, if op.commutes() { AluOp::U2u } else { AluOp::I2i }, &result),
        }
    }
}
