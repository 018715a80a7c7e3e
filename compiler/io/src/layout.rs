//! How much room each type takes: in an interface, in a transform feedback buffer, and in shared memory.

use core::ops::Index;
use cranelift_entity::PrimaryMap;
use qpuc_ir::{DataType, DataTypeId, Scalar, Shader, Variable};

/// A size and an alignment, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub size: u32,
    pub align: u32,
}

impl Extent {
    pub(crate) const EMPTY: Self = Self { size: 0, align: 1 };

    /// The distance between the elements of an array of these.
    pub fn stride(self) -> u32 {
        self.size.checked_next_multiple_of(self.align).unwrap_or(u32::MAX)
    }

    /// Appends a part, and gives its offset. Sizes saturate, so that a huge type fails a limit rather than wraps.
    pub fn append(&mut self, part: Self) -> u32 {
        let offset = Self { size: self.size, align: part.align }.stride();
        *self = Self { size: offset.saturating_add(part.size), align: self.align.max(part.align) };
        offset
    }

    fn repeated(self, count: u32) -> Self {
        Self { size: self.stride().saturating_mul(count), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Slots in an interface.
    pub slots: u32,
    /// As transform feedback captures it: tightly, but for the alignment of 64-bit values.
    pub captured: Extent,
    /// In shared memory. No vector of up to 16 bytes crosses a 16-byte boundary, so each moves in one lookup.
    pub memory: Extent,
    /// The scalar type and the components of its first vector; none for an empty struct.
    pub first_vector: Option<(Scalar, u8)>,
    /// It has a scalar of under 32 bits.
    pub narrow: bool,
}

impl Layout {
    const EMPTY: Self =
        Self { slots: 0, captured: Extent::EMPTY, memory: Extent::EMPTY, first_vector: None, narrow: false };

    fn vector(scalar: Scalar, components: u8) -> Self {
        let count = u32::from(components);
        let word_bytes = 4 * u32::from(words(scalar));
        let bytes = memory_bytes(scalar);
        Self {
            slots: (word_bytes * count).div_ceil(16),
            captured: Extent { size: word_bytes * count, align: word_bytes },
            memory: Extent { size: bytes * count, align: (bytes * count.next_power_of_two()).min(16) },
            first_vector: Some((scalar, components)),
            narrow: scalar.bits < 32,
        }
    }

    /// Appends a struct's member, and gives where it starts.
    fn append(&mut self, member: Self) -> Position {
        let slots = self.slots;
        self.slots = slots.saturating_add(member.slots);
        self.first_vector = self.first_vector.or(member.first_vector);
        self.narrow |= member.narrow;
        Position { slots, captured: self.captured.append(member.captured), memory: self.memory.append(member.memory) }
    }
}

/// Where a part starts in its whole, by each of the measures of a [`Layout`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub slots: u32,
    pub captured: u32,
    pub memory: u32,
}

/// The 32-bit components that one scalar takes in a slot.
pub(crate) fn words(scalar: Scalar) -> u8 {
    if scalar.bits == 64 { 2 } else { 1 }
}

/// A boolean is stored as a word.
pub(crate) fn memory_bytes(scalar: Scalar) -> u32 {
    if scalar.bits == 1 { 4 } else { u32::from(scalar.bits / 8) }
}

/// The layout of each of a shader's types.
#[derive(Clone, Debug)]
pub struct Layouts(PrimaryMap<DataTypeId, Layout>);

impl Layouts {
    pub fn of(shader: &Shader) -> Self {
        let mut layouts = PrimaryMap::<DataTypeId, Layout>::with_capacity(shader.types.len());
        for ty in shader.types.values() {
            let layout = match *ty {
                DataType::Vector { scalar, components } => Layout::vector(scalar, components),
                DataType::Array { element, length } => {
                    let element = layouts[element];
                    Layout {
                        slots: element.slots.saturating_mul(length),
                        captured: element.captured.repeated(length),
                        memory: element.memory.repeated(length),
                        ..element
                    }
                }
                DataType::Struct { ref members } => {
                    let mut whole = Layout::EMPTY;
                    for &member in members {
                        whole.append(layouts[member]);
                    }
                    whole.captured.size = whole.captured.stride();
                    whole
                }
            };
            layouts.push(layout);
        }
        Self(layouts)
    }

    /// Where one of a struct's members starts.
    pub(crate) fn member_position(&self, members: &[DataTypeId], member: u32) -> Position {
        let mut whole = Layout::EMPTY;
        members[..=member as usize].iter().fold(Position::default(), |_, &member| whole.append(self[member]))
    }
}

impl Index<DataTypeId> for Layouts {
    type Output = Layout;

    fn index(&self, ty: DataTypeId) -> &Layout {
        &self.0[ty]
    }
}

/// The type of what an input or output holds for one vertex or view.
pub fn interface_type(shader: &Shader, variable: &Variable) -> DataTypeId {
    match shader.types[variable.ty] {
        DataType::Array { element, .. } if variable.io.is_some_and(|io| io.per_vertex || io.per_view) => element,
        _ => variable.ty,
    }
}
