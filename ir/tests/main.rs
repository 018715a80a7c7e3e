mod evaluate;
mod text;
mod validate;
