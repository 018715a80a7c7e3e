//! Matrix products, determinants and inverses. A matrix's scalars are in column order.

use crate::binary::{Id, Instruction};
use crate::code::{Code, Lanes};
use crate::error::Result;
use crate::math;
use crate::translator::{Run, Translator};
use crate::types::Shape;
use crate::variables::{LinkId, Step};
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, Emit, Mode, Value, VarId};
use spirv::Op;

/// A vector is one column.
struct Matrix {
    lanes: Lanes,
    rows: usize,
}

impl Matrix {
    fn columns(&self) -> usize {
        self.lanes.len() / self.rows
    }

    /// A vector as one row.
    fn laid_flat(self) -> Self {
        Self { rows: 1, ..self }
    }
}

/// A matrix among the translator's parts, and its number of rows.
type Factor = (Run, usize);

/// A matrix that is the product of two others.
#[derive(Clone, Copy)]
pub struct Product {
    run: Run,
    factors: [Factor; 2],
    /// A local variable that holds it.
    home: Option<VarId>,
}

/// How many products are remembered, and how many are taken apart for one vector.
const MOST_PRODUCTS: usize = 4;

fn multiply(code: &mut Code, left: &Matrix, right: &Matrix) -> Result<Matrix> {
    let fits = left.columns() == right.rows && right.columns() <= 4;
    require!(fits, "it multiplies {} columns by {} rows", left.columns(), right.rows);
    let mut lanes = Lanes::new();
    for column in right.lanes.chunks(right.rows) {
        for row in 0..left.rows {
            let row: Lanes = left.lanes[row..].iter().step_by(left.rows).copied().collect();
            lanes.push(math::dot(code, &row, column));
        }
    }
    Ok(Matrix { lanes, rows: left.rows })
}

/// The determinants of a square matrix's parts, each computed once.
struct Minors {
    matrix: Matrix,
    /// By the set of columns, then the set of rows.
    known: [[Option<Value>; 16]; 16],
}

impl Minors {
    fn everything(&self) -> usize {
        (1 << self.matrix.rows) - 1
    }

    /// Expands along the first of the columns.
    fn determinant(&mut self, code: &mut Code, columns: usize, rows: usize) -> Value {
        if let Some(known) = self.known[columns][rows] {
            return known;
        }
        let (column, other_columns) = (columns.trailing_zeros() as usize, columns & (columns - 1));
        let mut sum = None;
        for (position, row) in (0..4).filter(|row| rows >> row & 1 != 0).enumerate() {
            let mut term = self.matrix.lanes[column * self.matrix.rows + row];
            if other_columns != 0 {
                let minor = self.determinant(code, other_columns, rows & !(1 << row));
                term = code.fmul(term, minor);
            }
            let op = if position % 2 == 0 { AluOp::Fadd } else { AluOp::Fsub };
            sum = Some(sum.map_or(term, |sum| code.alu(op, &[sum, term])));
        }
        self.known[columns][rows] = sum;
        sum.expect("a minor has a row")
    }
}

impl Translator<'_> {
    fn rows(&mut self, id: Id) -> Result<usize> {
        let (ty, run) = self.value(id)?;
        Ok(match self.types[ty].shape {
            Shape::Matrix { length, .. } => (run.length / length) as usize,
            _ => run.length as usize,
        })
    }

    fn matrix(&mut self, id: Id) -> Result<Matrix> {
        Ok(Matrix { lanes: self.lanes(id)?, rows: self.rows(id)? })
    }

    pub fn transpose(&mut self, inst: Instruction<'_>) -> Result<()> {
        let ((_, run), rows) = (self.value(inst.word(2)?)?, self.rows(inst.word(2)?)?);
        let start = self.parts.len();
        for place in (0..rows).flat_map(|row| run.range().skip(row).step_by(rows)) {
            self.parts.push(self.parts[place]);
        }
        self.define_from(inst, start)
    }

    pub fn product(&mut self, op: Op, inst: Instruction<'_>) -> Result<()> {
        let (left, right) = (self.matrix(inst.word(2)?)?, self.matrix(inst.word(3)?)?);
        let ids = [inst.word(2)?, inst.word(3)?];
        let factors = [(self.value(ids[0])?.1, left.rows), (self.value(ids[1])?.1, right.rows)];
        let may_regroup = !self.code.builder.exact;
        let result = match op {
            Op::MatrixTimesVector if may_regroup && right.columns() == 1 => self.transform(factors[0], right)?,
            Op::VectorTimesMatrix | Op::Dot => multiply(&mut self.code, &left.laid_flat(), &right)?,
            Op::OuterProduct => multiply(&mut self.code, &left, &right.laid_flat())?,
            _ => multiply(&mut self.code, &left, &right)?,
        };
        if op == Op::MatrixTimesMatrix && may_regroup && self.products.len() < MOST_PRODUCTS {
            let run = Run { start: self.parts.len() as u32, length: result.lanes.len() as u32 };
            self.products.push(Product { run, factors, home: None });
        }
        self.define(inst, &result.lanes)
    }

    /// The variable, if the chain names the whole of a local one.
    fn whole_local(&self, link: LinkId) -> Option<VarId> {
        let last = self.last_step(link);
        (matches!(last.step, Step::Root) && self.mode(link) == Mode::Local).then_some(last.variable)
    }

    /// Keeps track of the products that variables hold.
    pub fn follow_products(&mut self, link: LinkId, stored: Run) {
        let (variable, whole) = (self.last_step(link).variable, self.whole_local(link));
        for product in
            self.products.iter_mut().filter(|product| product.run == stored || product.home == Some(variable))
        {
            product.home = whole.filter(|_| product.run == stored);
        }
    }

    pub fn product_in(&self, link: LinkId) -> Option<Run> {
        self.products
            .iter()
            .find(|product| product.home.is_some() && product.home == self.whole_local(link))
            .map(|product| product.run)
    }

    /// Takes `(a * b) * vector` as `a * (b * vector)`, which is less than half of the work.
    fn transform(&mut self, matrix: Factor, mut vector: Matrix) -> Result<Matrix> {
        let (mut waiting, mut splits) = (ArrayVec::<Factor, { MOST_PRODUCTS + 1 }>::from_iter([matrix]), 0);
        while let Some((run, rows)) = waiting.pop() {
            match self.products.iter().find(|product| product.run == run && splits < MOST_PRODUCTS) {
                Some(product) => {
                    waiting.extend(product.factors);
                    splits += 1;
                }
                None => {
                    let lanes = run.range().map(|place| self.lane(place)).collect();
                    vector = multiply(&mut self.code, &Matrix { lanes, rows }, &vector)?;
                }
            }
        }
        Ok(vector)
    }

    fn minors(&mut self, id: Id) -> Result<Minors> {
        let matrix = self.matrix(id)?;
        require!(matrix.rows >= 2 && matrix.rows == matrix.columns(), "%{id} is not a square matrix");
        Ok(Minors { matrix, known: [[None; 16]; 16] })
    }

    pub fn determinant(&mut self, inst: Instruction<'_>, id: Id) -> Result<()> {
        let mut minors = self.minors(id)?;
        let determinant = minors.determinant(&mut self.code, minors.everything(), minors.everything());
        self.define(inst, &[determinant])
    }

    pub fn inverse(&mut self, inst: Instruction<'_>, id: Id) -> Result<()> {
        let mut minors = self.minors(id)?;
        let (code, all, size) = (&mut self.code, minors.everything(), minors.matrix.rows);
        let determinant = minors.determinant(code, all, all);
        let reciprocal = code.alu(AluOp::Frcp, &[determinant]);
        let scales = [reciprocal, code.fneg(reciprocal)];
        let mut result = Lanes::new();
        for column in 0..size {
            for row in 0..size {
                let minor = minors.determinant(code, all & !(1 << row), all & !(1 << column));
                result.push(code.fmul(minor, scales[(row + column) % 2]));
            }
        }
        self.define(inst, &result)
    }
}
