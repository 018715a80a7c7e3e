//! Tests of lowering: golden files pin the code, and evaluating it pins the meaning.

mod arithmetic;
mod mask;
mod operations;
