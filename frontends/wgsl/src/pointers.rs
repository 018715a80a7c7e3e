//! Passing a pointer to part of a variable, which WGSL allows and naga's SPIR-V writer does not.
//!
//! The part is copied to a variable of its own for the call, and back afterwards: `f(&w.seed)` becomes
//! `t = w.seed; f(&t); w.seed = t`. Nothing can tell, since WGSL forbids a callee to reach one variable in two ways if it
//! writes through either. naga does not check that rule, so it is checked here for these calls.

use naga::valid::{GlobalUse, ModuleInfo};
use naga::{AddressSpace, Arena, Block, Expression, Function, GlobalVariable, Handle, LocalVariable, Module};
use naga::{Range, Span, Statement, TypeInner};

/// A call that reaches a variable in two ways, and writes to it.
pub struct Aliased(pub Span);

/// Says whether there was any such pointer.
pub fn copy_parts(module: &mut Module, info: &ModuleInfo) -> Result<bool, Aliased> {
    let mut pass = Pass { info, callees: Vec::new(), globals: &mut module.global_variables, changed: false };
    // A function comes after all that it calls.
    let functions = module.functions.iter_mut().map(|(_, function)| function);
    for function in functions.chain(module.entry_points.iter_mut().map(|entry| &mut entry.function)) {
        let parameter = |argument: &naga::FunctionArgument| match module.types[argument.ty].inner {
            TypeInner::Pointer { base, space } => Some(Parameter { base, space, is_written: false }),
            _ => None,
        };
        let mut parameters = Vec::from_iter(function.arguments.iter().map(parameter));
        pass.rewrite(function, &mut parameters)?;
        pass.callees.push(parameters);
    }
    Ok(pass.changed)
}

/// One that is a pointer.
#[derive(Clone, Copy)]
struct Parameter {
    base: Handle<naga::Type>,
    space: AddressSpace,
    is_written: bool,
}

struct Pass<'a> {
    info: &'a ModuleInfo,
    callees: Vec<Vec<Option<Parameter>>>,
    globals: &'a mut Arena<GlobalVariable>,
    changed: bool,
}

impl Pass<'_> {
    fn rewrite(&mut self, function: &mut Function, parameters: &mut [Option<Parameter>]) -> Result<(), Aliased> {
        let Function { body, expressions, local_variables, .. } = function;
        let mut blocks = vec![body];
        while let Some(block) = blocks.pop() {
            for (mut statement, span) in std::mem::take(block).span_into_iter() {
                for pointer in self.written_by(&statement) {
                    if let Expression::FunctionArgument(index) = expressions[root(expressions, pointer)] {
                        parameters[index as usize].iter_mut().for_each(|parameter| parameter.is_written = true);
                    }
                }
                let mut after = Block::new();
                if let Statement::Call { function, arguments, .. } = &mut statement {
                    for index in 0..arguments.len() {
                        self.check_aliases(expressions, *function, arguments, index).ok_or(Aliased(span))?;
                    }
                    for (argument, parameter) in arguments.iter_mut().zip(&self.callees[function.index()]) {
                        let Some(parameter) = parameter.filter(|_| is_part(expressions, *argument)) else { continue };
                        let own = expressions.append(variable(parameter, local_variables, self.globals), span);
                        copy(block, expressions, *argument, own, span);
                        if parameter.is_written {
                            copy(&mut after, expressions, own, *argument, span);
                        }
                        (*argument, self.changed) = (own, true);
                    }
                }
                block.push(statement, span);
                block.extend_block(after);
            }
            blocks.extend(block.iter_mut().flat_map(crate::inner_blocks));
        }
        Ok(())
    }

    fn written_by(&self, statement: &Statement) -> Vec<Handle<Expression>> {
        match statement {
            Statement::Store { pointer, .. } => vec![*pointer],
            Statement::Call { function, arguments, .. } => {
                let pairs = arguments.iter().zip(&self.callees[function.index()]);
                pairs.filter(|(_, parameter)| parameter.is_some_and(|it| it.is_written)).map(|pair| *pair.0).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Fails if a copy of this argument could differ from the original during the call.
    fn check_aliases(
        &self,
        expressions: &Arena<Expression>,
        callee: Handle<Function>,
        arguments: &[Handle<Expression>],
        index: usize,
    ) -> Option<()> {
        let parameters = &self.callees[callee.index()];
        let Some(parameter) = parameters[index].filter(|_| is_part(expressions, arguments[index])) else {
            return Some(());
        };
        let variable = |pointer| &expressions[root(expressions, pointer)];
        let clashes = |other_is_written| parameter.is_written || other_is_written;
        let by_argument = (0..arguments.len()).filter(|&other| other != index).any(|other| {
            parameters[other].is_some_and(|it| clashes(it.is_written))
                && variable(arguments[other]) == variable(arguments[index])
        });
        let by_name = match *variable(arguments[index]) {
            Expression::GlobalVariable(global) => {
                let usage = self.info[callee][global];
                !usage.is_empty() && clashes(usage.contains(GlobalUse::WRITE))
            }
            _ => false,
        };
        (!by_argument && !by_name).then_some(())
    }
}

fn is_part(expressions: &Arena<Expression>, pointer: Handle<Expression>) -> bool {
    root(expressions, pointer) != pointer
}

/// The variable or parameter that a pointer points into.
fn root(expressions: &Arena<Expression>, mut pointer: Handle<Expression>) -> Handle<Expression> {
    while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } = expressions[pointer] {
        pointer = base;
    }
    pointer
}

/// A new variable that the parameter can point to.
fn variable(
    Parameter { base: ty, space, .. }: Parameter,
    locals: &mut Arena<LocalVariable>,
    globals: &mut Arena<GlobalVariable>,
) -> Expression {
    if space == AddressSpace::Function {
        return Expression::LocalVariable(locals.append(LocalVariable { name: None, ty, init: None }, Span::UNDEFINED));
    }
    let memory_decorations = naga::MemoryDecorations::empty();
    let global = GlobalVariable { name: None, space, binding: None, ty, init: None, memory_decorations };
    Expression::GlobalVariable(globals.append(global, Span::UNDEFINED))
}

fn copy(
    block: &mut Block,
    expressions: &mut Arena<Expression>,
    from: Handle<Expression>,
    to: Handle<Expression>,
    span: Span,
) {
    let value = expressions.append(Expression::Load { pointer: from }, span);
    block.push(Statement::Emit(Range::new_from_bounds(value, value)), span);
    block.push(Statement::Store { pointer: to, value }, span);
}
