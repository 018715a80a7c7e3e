//! Matrix products, determinants and inverses. A matrix's scalars are in column order.

use crate::binary::{Id, Instruction};
use crate::code::{Code, Lanes};
use crate::error::Result;
use crate::math;
use crate::translator::Translator;
use crate::types::Shape;
use qpuc_ir::{AluOp, Emit, Value};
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
        let (left, right) = match op {
            Op::VectorTimesMatrix | Op::Dot => (left.laid_flat(), right),
            Op::OuterProduct => (left, right.laid_flat()),
            _ => (left, right),
        };
        let fits = left.columns() == right.rows && right.columns() <= 4;
        require!(fits, "it multiplies {} columns by {} rows", left.columns(), right.rows);
        let mut result = Lanes::new();
        for column in right.lanes.chunks(right.rows) {
            for row in 0..left.rows {
                let row: Lanes = left.lanes[row..].iter().step_by(left.rows).copied().collect();
                result.push(math::dot(&mut self.code, &row, column));
            }
        }
        self.define(inst, &result)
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
