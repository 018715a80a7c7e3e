//! Local, private and shared variables, and the access chains into any variable of the IR.

use crate::binary::{Id, Instruction};
use crate::code::store_whole;
use crate::error::Result;
use crate::limits;
use crate::pointer::{Address, BUFFER_ALIGNMENT, Base, Pointer, Referent};
use crate::translator::{Item, Part, Run, Translator};
use crate::types::{Shape, TypeId};
use alloc::{string::String, vec::Vec};
use qpuc_ir::{Access, AluOp, Barrier, Emit, Mode, Op, Space, Stage, SystemValue, Type, Value, VarId};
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
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Written {
    #[default]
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
        Ok(Pointer { ty, place: Referent::Variable(self.declare(String::new(), Mode::Local, ty)?) })
    }

    /// The variable that carries a phi's value along the edges.
    pub fn phi_variable(&mut self, phi: Instruction<'m>) -> Result<Pointer> {
        let (ty, index) = (self.result_type(phi)?, self.module.checked(phi.word(1)?)?);
        self.phi_variables.resize(self.module.bound(), 0);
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
        let pointer = Pointer { ty, place: Referent::Variable(self.declare_local(id, ty)?) };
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
            self.written[variable] = Written::Yes;
        }
        Ok(Pointer { ty, place: Referent::Variable(link) })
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

    /// Records a store, and says whether it needs any code. The first store to a local array becomes its initializer
    /// if it is a constant, which keeps a table out of the code. In a loop that holds only while it is the one store.
    pub fn record_store(&mut self, link: LinkId, ty: TypeId, run: Run) -> bool {
        let Link { variable, step, .. } = self.last_step(link);
        match core::mem::replace(&mut self.written[variable], Written::Yes) {
            Written::Never if matches!((step, self.types[ty].shape), (Step::Root, Shape::Array { .. })) => {
                let Some(scalars) = self.initializer(ty, run).filter(|_| self.mode(link) == Mode::Local) else {
                    return true;
                };
                self.code.shader.variables[variable].initializer = scalars;
                if self.targets.in_loop() {
                    self.written[variable] = Written::InLoop(self.code.emit(Op::Var(variable), Type::B32, &[]));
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
            return Ok(Pointer { ty, place: Referent::Variable(link) });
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
        Ok(Pointer { ty, place: Referent::Memory(address) })
    }

    /// Stores the initializers of outputs, and zeros to the shared variables that ask for them.
    pub fn initialise(&mut self, variables: &[(Id, Id, StorageClass)]) -> Result<()> {
        let is_compute = self.stage() == Stage::Compute;
        let class = if is_compute { StorageClass::Workgroup } else { StorageClass::Output };
        let mut cleared = false;
        for &(variable, value, _) in variables.iter().filter(|variable| variable.2 == class) {
            let pointer = self.pointer(variable)?;
            match self.item(value) {
                _ if !is_compute => self.store_id(pointer, value)?,
                Item::Value(_, run)
                    if self.parts[run.range()].iter().any(|&part| self.part_constant(part) != Some(0)) =>
                {
                    unsupported!("a shared variable's initializer other than null");
                }
                _ => {
                    self.check_size(pointer.ty, limits::SHARED_SCALARS)?;
                    self.clear(pointer, true)?;
                    cleared = true;
                }
            }
        }
        if cleared {
            self.code.effect(Op::Barrier(Barrier { workgroup: true }), &[]);
        }
        Ok(())
    }

    /// Zeroes shared memory. If all invocations are here `together`, they share out an array's elements.
    fn clear(&mut self, pointer: Pointer, together: bool) -> Result<()> {
        let length = self.types.length(pointer.ty);
        match self.types[pointer.ty].shape {
            Shape::Struct { .. } => (0..length).try_for_each(|member| {
                let member = self.element(pointer, Part::word(member))?;
                self.clear(member, together)
            }),
            Shape::Array { .. } => self.share_out(length, together, &mut |this, index| {
                let element = this.element(pointer, Part::Value(index))?;
                this.clear(element, false)
            }),
            _ if together => self.share_out(1, true, &mut |this, _| this.clear(pointer, false)),
            _ => {
                let zeros = self.blank(pointer.ty, true)?;
                self.charge(1)?;
                self.store(pointer, zeros)
            }
        }
    }

    /// Builds a loop that visits each index below `count` once in the workgroup, or else once in this invocation.
    fn share_out(
        &mut self,
        count: u32,
        together: bool,
        body: &mut dyn FnMut(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let code = &mut self.code;
        let (mut index, step) = if together {
            let invocation = code.emit(Op::System(SystemValue::LocalInvocationIndex, 0), Type::B32, &[]);
            (invocation, code.shader.workgroup_size.iter().product())
        } else {
            (code.word(0), 1)
        };
        let repeated = (count > step).then(|| {
            let variable = code.temporary(Type::B32);
            let counter = code.emit(Op::Var(variable), Type::B32, &[]);
            store_whole(code, counter, index);
            let construct = code.open(Op::Loop, &[]);
            index = code.emit(Op::LoadVar, Type::B32, &[counter]);
            let next = code.with_constant(AluOp::Iadd, index, step.into());
            store_whole(code, counter, next);
            construct
        });
        let is_inside = code.with_constant(AluOp::Ult, index, count.into());
        let test = code.open(Op::If, &[is_inside]);
        if let Some(construct) = repeated {
            code.close(Op::Exit(test), Op::Else);
            code.close(Op::Exit(construct), Op::End);
        }
        body(self, index)?;
        match repeated {
            Some(construct) => self.code.close(Op::Continue(construct), Op::End),
            None => self.code.close_lone_arm(test),
        }
        Ok(())
    }
}
