//! Writing a program's statements as IR text.

mod kernels;

use super::tree::{Echo, Kind, Memory, Node, Shape};
use super::{ARRAY_WORDS, COUNTER_WORDS, INPUT_WORDS, OWN_WORDS, PUSH_WORDS, Program};
use qpuc_ir::{AluOp, Stage, Type};
use qpuc_runner::verify::{FRAME, PLANE};
use std::fmt::{Display, Write};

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

/// The statements, which may use what [`frame`](super::frame) defines.
pub(super) fn body(program: &Program) -> String {
    let mut writer = Writer { program, text: String::new(), values: 0, scopes: Vec::new(), has_jumped: false };
    writer.statement(&program.body);
    writer.text
}

impl Writer<'_> {
    fn line(&mut self, line: impl Display) {
        writeln!(self.text, "{line}").expect("a string takes any text");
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
            (Kind::Walk(walk, variable), [row, count]) => self.walk(walk, variable, row, count),
            (Kind::Reduce { variable, left }, [word, slot]) => self.reduce(variable, left, word, slot),
            (Kind::Shuffle(variable), [word, lane]) => {
                let lane = self.value(format!("and {lane}, 15"));
                let taken = self.value(format!("subgroup.shuffle {word}, {lane}"));
                self.assign(variable, &taken);
            }
            (Kind::Derivative { variable, vertical }, [word]) => {
                let float = self.small_float(word);
                let difference = self.value(format!("{} {float}", if vertical { "ddy" } else { "ddx" }));
                let word = self.value(format!("f2i {difference}"));
                self.assign(variable, &word);
            }
            (Kind::Demote, [condition]) => self.line(format!("demote {condition}")),
            (Kind::Terminate, [condition]) => self.line(format!("terminate {condition}")),
            (Kind::TerminateQuads(quads), _) => {
                let [column, row] = ["%column", "%row"].map(|pixel| self.value(format!("ushr {pixel}, 1")));
                let first = self.value(format!("imul {row}, {}", FRAME / 2));
                let quad = self.value(format!("iadd {first}, {column}"));
                let bit = self.value(format!("ubfe {quads}, {quad}, 1"));
                let ends = self.value(format!("ine {bit}, 0"));
                self.line(format!("terminate {ends}"));
            }
            (Kind::Keep(variable), _) => {
                let value = self.expression(&Node::new(Kind::Variable(variable), []));
                if self.program.stage == Stage::Compute {
                    self.line(format!("store.ssbo {value}, %output, %own_output base={}", 4 * (OWN_WORDS + variable)));
                } else {
                    let pointer = self.value(format!("var @digest{}", variable % 4));
                    let digest = self.value(format!("load_var {pointer}"));
                    let turned = self.value(format!("ror {digest}, 7"));
                    let digest = self.value(format!("iadd {turned}, {value}"));
                    self.line(format!("store_var {pointer}, {digest}"));
                }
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
            Memory::Alias => ("ssbo", "read_only %alias,", OWN_WORDS, Some("%own_output")),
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
            Kind::Varying(component) => format!("%varying{component}"),
            Kind::Texel(channels) => self.texel(channels, &list, "%texture"),
            Kind::ChosenTexel(channels) => {
                let index = self.value(format!("urem {}, 3", operands[1]));
                let texture = self.value(format!("resource @textures, {index}"));
                self.texel(channels, &operands[0], &texture)
            }
            Kind::Echo(echo) => self.echo(echo, &list),
            Kind::Pack => {
                let [a, b] = [0, 1].map(|position| self.small_float(&operands[position]));
                self.value(format!("packhalves {a}, {b}"))
            }
            Kind::Unpack(op) => {
                // Normal numbers from 2 to 8, with either sign.
                let kept = self.value(format!("and {list}, 0x87ff87ff"));
                let halves = self.value(format!("or {kept}, 0x40004000"));
                self.value(format!("{op} {halves}"))
            }
            Kind::Float { first, sign, second, round, width } => {
                // A half has 11 bits for the product of all three.
                let spare = if width == 16 { 28 } else { 25 };
                let [a, b, c] = [0, 1, 2].map(|position| {
                    let small = self.value(format!("ishr {}, {spare}", operands[position]));
                    self.resized(width, AluOp::I2f, &small)
                });
                let inner = self.value(format!("{first} {a}, {b}"));
                let inner = self.value(format!("{sign} {inner}"));
                let outer = self.value(format!("{second} {inner}, {c}"));
                let scaled = self.value(format!("fmul {outer}, 0.25"));
                let rounded = self.value(format!("{round} {scaled}"));
                self.resized(32, AluOp::F2i, &rounded)
            }
            Kind::Special(op) => {
                let exponent = self.value(format!("and {list}, 0x3000000"));
                let power = self.value(format!("iadd {exponent}, 0x3f800000"));
                self.value(format!("{op} {power}"))
            }
            Kind::Compare(op) if op.operands()[0] == Some(qpuc_ir::Kind::Float) => {
                let [a, b] = [0, 1].map(|position| self.small_float(&operands[position]));
                self.value(format!("{op} {a}, {b}"))
            }
            Kind::Compare(op) | Kind::Logic(op) => self.value(format!("{op} {list}")),
            Kind::Combine(op, scan, cluster) => {
                self.value(format!("subgroup.combine.{op}.{scan} {list} cluster={cluster}"))
            }
            Kind::BroadcastFirst => self.value(format!("subgroup.broadcast_first {list}")),
            Kind::Ballot => self.value(format!("subgroup.ballot {list}")),
            Kind::Any => self.value(format!("subgroup.any {list}")),
            Kind::All => self.value(format!("subgroup.all {list}")),
            Kind::Elect => self.value("subgroup.elect"),
            statement => unreachable!("{statement:?} has no value"),
        }
    }

    fn echo(&mut self, echo: Echo, word: &str) -> String {
        let (low, rest) = (self.value(format!("and {word}, 1")), self.value(format!("and {word}, -2")));
        let is_odd = self.value(format!("ine {low}, 0"));
        match echo {
            Echo::First | Echo::Least | Echo::Elected => {
                let name = self.value("loop");
                let operation = if echo == Echo::Least { "combine.umin" } else { "broadcast_first" };
                let chosen = self.value(format!("subgroup.{operation} {word}"));
                let leaves = match echo {
                    Echo::Elected => self.value("subgroup.elect"),
                    _ => self.value(format!("ieq {chosen}, {word}")),
                };
                self.line(format!("if {leaves}\nexit {name}, {chosen}\nend\ncontinue {name}\nend"));
                self.value("phi")
            }
            Echo::Scans => {
                let [with, without] =
                    ["inclusive", "exclusive"].map(|scan| self.value(format!("subgroup.combine.iadd.{scan} {word}")));
                self.value(format!("isub {with}, {without}"))
            }
            Echo::Ballot => {
                let (ballot, lane) =
                    (self.value(format!("subgroup.ballot {is_odd}")), self.value("system.subgroup_invocation"));
                let own = self.value(format!("ubfe {ballot}, {lane}, 1"));
                self.value(format!("or {rest}, {own}"))
            }
            Echo::Vote => {
                let any_odd = self.value(format!("subgroup.any {is_odd}"));
                self.value(format!("select {any_odd}, {word}, {rest}"))
            }
        }
    }

    /// Samples at a texel's centre, and scales each channel to a byte.
    fn texel(&mut self, channels: u8, word: &str, texture: &str) -> String {
        let [s, t] = [0, 1].map(|axis| {
            let index = self.value(format!("ubfe {word}, {}, 5", 5 * axis));
            let float = self.value(format!("i2f {index}"));
            let centre = self.value(format!("fadd {float}, 0.5"));
            self.value(format!("fmul {centre}, {:?}", 1.0 / PLANE[axis] as f32))
        });
        let coordinate = self.value(format!("vec {s}, {t}"));
        let texel = self.value(format!("image.sample.2d {texture}, sampler={texture}, coord={coordinate}, lod=0.0"));
        (0..4).filter(|channel| channels >> channel & 1 != 0).fold("0".into(), |word, channel| {
            let float = self.value(format!("extract.{channel} {texel}"));
            let scaled = self.value(format!("fmul {float}, 255.0"));
            let rounded = self.value(format!("fround {scaled}"));
            let byte = self.value(format!("f2i {rounded}"));
            let moved = self.value(format!("shl {byte}, {}", 8 * channel));
            self.value(format!("or {moved}, {word}"))
        })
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
