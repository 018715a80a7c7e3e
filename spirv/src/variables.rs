//! Local, private and shared variables, and the access chains into any variable of the IR.

use crate::binary::{Id, Instruction};
use crate::error::Result;
use crate::limits;
use crate::pointer::{Address, BUFFER_ALIGNMENT, Base, Place, Pointer};
use crate::translator::{Item, Part, Run, Translator};
use crate::types::{Shape, TypeId};
use alloc::{string::String, vec::Vec};
use qpuc_ir::{Access, Barrier, Emit, EntityRef, Mode, Op, Space, Stage, SystemValue, Type, Value, VarId};
use spirv::{Decoration, StorageClass};

#[derive(Clone, Copy)]
pub struct LinkId(u32);

#[derive(Clone, Copy)]
pub enum Step {
    Root,
    Member(u32),
    Element(Part),
    /// Of a vector with this many.
    Component(Part, u8),
}

/// The last step of an access chain.
#[derive(Clone, Copy)]
pub struct Link {
    pub variable: VarId,
    pub parent: LinkId,
    pub step: Step,
    /// Its instruction, to use again while that is in scope.
    built: Option<Value>,
}

/// What has been stored to a variable so far.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Written {
    Never,
    /// Only its initializer, which stands for a store in a loop, just after this instruction.
    InLoop(Value),
    Yes,
}

impl<'m> Translator<'m> {
    /// Starts an access chain.
    pub fn root(&mut self, variable: VarId) -> LinkId {
        let link = LinkId(self.links.len() as u32);
        self.links.push(Link { variable, parent: link, step: Step::Root, built: None });
        link
    }

    pub fn link(&mut self, parent: LinkId, step: Step) -> LinkId {
        self.links.push(Link { parent, step, built: None, ..self.last_step(parent) });
        LinkId(self.links.len() as u32 - 1)
    }

    #[inline]
    pub fn last_step(&self, link: LinkId) -> Link {
        self.links[link.0 as usize]
    }

    pub fn mode(&self, link: LinkId) -> Mode {
        self.code.shader.variables[self.last_step(link).variable].mode
    }

    /// The IR's pointer.
    pub fn chain(&mut self, link: LinkId) -> Value {
        let Link { variable, parent, step, built } = self.last_step(link);
        if let Some(built) = built.filter(|&built| self.code.is_visible(built)) {
            return built;
        }
        let built = match step {
            Step::Root => self.code.emit(Op::Var(variable), Type::B32, &[]),
            Step::Member(member) => {
                let parent = self.chain(parent);
                self.code.emit(Op::Member(member), Type::B32, &[parent])
            }
            Step::Element(index) | Step::Component(index, _) => {
                let args = [self.chain(parent), self.materialise(index)];
                self.code.emit(Op::Index, Type::B32, &args)
            }
        };
        *self.links[link.0 as usize].built.insert(built)
    }

    fn declare(&mut self, name: String, mode: Mode, ty: TypeId) -> Result<LinkId> {
        self.check_size(ty, if mode == Mode::Shared { limits::SHARED_SCALARS } else { limits::SCALARS })?;
        self.charge(self.types[ty].scalars as usize)?;
        let data = self.data_type(ty)?;
        let variable = self.code.variable(name, mode, data);
        Ok(self.root(variable))
    }

    pub fn temporary(&mut self, ty: TypeId) -> Result<Pointer> {
        Ok(Pointer { ty, place: Place::Variable(self.declare(String::new(), Mode::Local, ty)?) })
    }

    /// The variable that carries a phi's value along the edges.
    pub fn phi_variable(&mut self, phi: Instruction<'m>) -> Result<Pointer> {
        let (ty, index) = (self.result_type(phi)?, self.module.checked(phi.word(1)?)?);
        let known = self.phi_variables[index].checked_sub(1).map(|place| self.phis[place as usize]);
        if let Some(variable) = known.filter(|variable| variable.ty == ty) {
            return Ok(variable);
        }
        let variable = self.temporary(ty)?;
        self.phis.push(variable);
        self.phi_variables[index] = self.phis.len() as u32;
        Ok(variable)
    }

    /// Only a variable that may outlive the optimiser is given its name.
    fn declare_local(&mut self, id: Id, ty: TypeId) -> Result<LinkId> {
        let name = if self.types[ty].leaf.is_some() { String::new() } else { self.module.name(id).decode() };
        self.declare(name, Mode::Local, ty)
    }

    pub fn local_variable(&mut self, inst: Instruction<'m>) -> Result<()> {
        let (id, (_, ty)) = (inst.word(1)?, self.pointee(self.result_type(inst)?)?);
        let pointer = Pointer { ty, place: Place::Variable(self.declare_local(id, ty)?) };
        if let [initializer] = *inst.rest(3) {
            self.store_id(pointer, initializer)?;
        }
        self.define_pointer(inst, pointer)
    }

    pub fn private_variable(&mut self, id: Id, ty: TypeId, initializer: Option<Id>) -> Result<Pointer> {
        let link = self.declare_local(id, ty)?;
        if let Some(initializer) = initializer {
            if !matches!(self.item(initializer), Item::Value(..) | Item::Blank { .. }) {
                unsupported!("an initializer that is not a constant");
            }
            let (given, run) = self.value(initializer)?;
            let scalars = self.initializer(ty, run).filter(|_| given == ty);
            let Some(scalars) = scalars else { malformed!("%{initializer} is not a constant of its type") };
            let variable = self.last_step(link).variable;
            self.code.shader.variables[variable].initializer = scalars;
            *self.written(variable) = Written::Yes;
        }
        Ok(Pointer { ty, place: Place::Variable(link) })
    }

    /// The bits of a constant of this type, in which anything undefined is zero.
    fn initializer(&mut self, ty: TypeId, run: Run) -> Option<Vec<u64>> {
        let bits = |part| if let Part::Undefined { .. } = part { Some(0) } else { self.part_constant(part) };
        let scalars = self.parts[run.range()].iter().map(|&part| bits(part)).collect::<Option<_>>()?;
        let model = self.blank(ty, true).ok()?;
        let widths = |run: Run| self.parts[run.range()].iter().map(|&part| self.part_width(part));
        let fits = widths(run).eq(widths(model));
        self.parts.truncate(model.start as usize);
        fits.then_some(scalars)
    }

    fn written(&mut self, variable: VarId) -> &mut Written {
        if self.written.len() <= variable.index() {
            self.written.resize(self.code.shader.variables.len(), Written::Never);
        }
        &mut self.written[variable.index()]
    }

    /// Records a store, and says whether it needs any code. The first store to a local array becomes its initializer
    /// if it is a constant, which keeps a table out of the code. In a loop that holds only while it is the one store.
    pub fn record_store(&mut self, link: LinkId, ty: TypeId, run: Run) -> bool {
        let Link { variable, step, .. } = self.last_step(link);
        match core::mem::replace(self.written(variable), Written::Yes) {
            Written::Never if matches!((step, self.types[ty].shape), (Step::Root, Shape::Array { .. })) => {
                let Some(scalars) = self.initializer(ty, run).filter(|_| self.mode(link) == Mode::Local) else {
                    return true;
                };
                self.code.shader.variables[variable].initializer = scalars;
                if self.in_loop() {
                    *self.written(variable) = Written::InLoop(self.code.emit(Op::Var(variable), Type::B32, &[]));
                }
                return false;
            }
            Written::InLoop(place) => self.code.fill_after(place, variable),
            _ => {}
        }
        true
    }

    pub fn shared_variable(&mut self, id: Id, ty: TypeId) -> Result<Pointer> {
        self.only_in(Stage::Compute)?;
        if !self.module.addresses_shared_memory {
            let link = self.declare(self.module.name(id).decode(), Mode::Shared, ty)?;
            return Ok(Pointer { ty, place: Place::Variable(link) });
        }
        // Blocks all start at 0, so that they alias.
        let used = self.code.shader.shared_bytes;
        let is_block = self.module.has(self.types[ty].id, Decoration::Block);
        let constant = if is_block { 0 } else { used.next_multiple_of(BUFFER_ALIGNMENT) };
        let (end, limit) = (constant.saturating_add(self.types[ty].bytes), 4 * limits::SHARED_SCALARS);
        if end > limit {
            too_large!("{end} bytes of shared memory exceed the limit of {limit}");
        }
        self.code.shader.shared_bytes = used.max(end);
        let address = Address { constant, ..Address::new(Space::Shared, Base::Start, Access::empty()) };
        Ok(Pointer { ty, place: Place::Memory(address) })
    }

    /// Stores the initializers of outputs and of shared variables, the latter from one invocation.
    pub fn initialise(&mut self, variables: &[(Id, Id, StorageClass)]) -> Result<()> {
        let stage_class = if self.stage() == Stage::Compute { StorageClass::Workgroup } else { StorageClass::Output };
        let mut variables = variables.iter().filter(|variable| variable.2 == stage_class).peekable();
        let is_shared = stage_class == StorageClass::Workgroup && variables.peek().is_some();
        let guard = is_shared.then(|| {
            let invocation = self.code.emit(Op::System(SystemValue::LocalInvocationIndex, 0), Type::B32, &[]);
            let is_first = self.code.with_constant(qpuc_ir::AluOp::Ieq, invocation, 0);
            self.code.open(Op::If, &[is_first])
        });
        for &(variable, value, _) in variables {
            let pointer = self.pointer(variable)?;
            self.store_id(pointer, value)?;
        }
        if let Some(guard) = guard {
            self.code.close_lone_arm(guard);
            self.code.effect(Op::Barrier(Barrier { workgroup: true }), &[]);
        }
        Ok(())
    }
}
