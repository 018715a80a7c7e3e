//! A run of packets or a record, with gaps, as a function that fills them in.
//!
//! The bytes are packed once, with a stand-in for each value that is not known yet. The function copies them, and
//! overwrites those fields at the places that the tables give.

use qpuc_packets::table::{BitField, Record, Version};
use qpuc_packets::{control, vc4};

/// Fields, each with the arithmetic on the function's arguments that gives its value. C and Rust must read that alike.
pub type Gaps = &'static [(&'static str, &'static str)];

/// A packet of any kind of list.
pub trait Packet {
    fn append(&self, version: Version, bytes: &mut Vec<u8>);
    fn field(&self, version: Version, name: &str) -> Option<BitField>;
}

macro_rules! packets {
    ($($packet:ty),*) => {$(
        impl Packet for $packet {
            fn append(&self, version: Version, bytes: &mut Vec<u8>) {
                self.encode(version, bytes).expect("the chip has this packet, and the stand-ins fit it");
            }

            fn field(&self, version: Version, name: &str) -> Option<BitField> {
                self.place(version, name)
            }
        }
    )*};
}
packets!(control::Packet, vc4::control::Packet, vc4::rendering::Packet);

pub struct Piece {
    pub name: &'static str,
    version: Version,
    /// Their names, between spaces. Each is a 32-bit word.
    arguments: &'static str,
    bytes: Vec<u8>,
    gaps: Vec<Gap>,
}

struct Gap {
    field: &'static str,
    /// From the start of the piece.
    place: BitField,
    value: &'static str,
}

impl Piece {
    pub fn new(version: Version, name: &'static str, arguments: &'static str) -> Self {
        Self { name, version, arguments, bytes: Vec::new(), gaps: Vec::new() }
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn fixed(self, packets: impl IntoIterator<Item = impl Packet>) -> Self {
        packets.into_iter().fold(self, |piece, packet| piece.packet(packet, &[]))
    }

    pub fn packet(mut self, packet: impl Packet, gaps: Gaps) -> Self {
        let version = self.version;
        self.add_gaps(self.size() + 1, gaps, |name| packet.field(version, name));
        packet.append(version, &mut self.bytes);
        self
    }

    pub fn record<R: Record>(mut self, record: R, gaps: Gaps) -> Self {
        let version = self.version;
        self.add_gaps(self.size(), gaps, |name| R::place(version, name));
        record.pack(version, &mut self.bytes).expect("the stand-ins fit the record");
        self
    }

    fn add_gaps(&mut self, offset: usize, gaps: Gaps, place: impl Fn(&str) -> Option<BitField>) {
        for &(field, value) in gaps {
            let place = place(field).expect("the table has this field");
            if place.width > 0 {
                self.gaps.push(Gap { field, place: BitField { start: 8 * offset + place.start, ..place }, value });
            }
        }
    }

    pub fn in_c(&self) -> String {
        let arguments: String = self.arguments().map(|(name, _)| format!(", uint32_t {name}")).collect();
        let mut text = format!("\nstatic inline uint8_t *qpuc_priv_{}(uint8_t *out{arguments}) {{\n", self.name);
        text += &format!("    static const uint8_t bytes[] = {{\n{}    }};\n", self.elements());
        text.extend(self.arguments().filter(|(_, is_used)| !is_used).map(|(name, _)| format!("    (void){name};\n")));
        text += "    qpuc_priv_copy(out, bytes, sizeof bytes);\n";
        text.extend(
            self.gaps.iter().map(|gap| format!("    qpuc_priv_put(out, {}); /* {} */\n", gap.put(), gap.field)),
        );
        text + "    return out + sizeof bytes;\n}\n"
    }

    pub fn in_rust(&self) -> String {
        let argument = |(name, is_used)| format!("{}{name}: u32", if is_used { "" } else { "_" });
        let arguments = Vec::from_iter(self.arguments().map(argument)).join(", ");
        let mut text = "\n#[allow(clippy::too_many_arguments)]\n".to_owned();
        text += &format!("fn {}_piece({arguments}) -> [u8; {}] {{\n", self.name, self.size());
        if self.gaps.is_empty() {
            return format!("{text}    [\n{}    ]\n}}\n", self.elements());
        }
        text += &format!("    let mut bytes = [\n{}    ];\n", self.elements());
        text.extend(self.gaps.iter().map(|gap| format!("    put(&mut bytes, {}); // {}\n", gap.put(), gap.field)));
        text + "    bytes\n}\n"
    }

    /// Each with whether this chip has a use for it.
    fn arguments(&self) -> impl Iterator<Item = (&str, bool)> {
        let words = || self.gaps.iter().flat_map(|gap| gap.value.split(' '));
        self.arguments.split_whitespace().map(move |name| (name, words().any(|word| word == name)))
    }

    fn elements(&self) -> String {
        let line = |bytes: &[u8]| Vec::from_iter(bytes.iter().map(|byte| format!("{byte:#04x},"))).join(" ");
        self.bytes.chunks(16).map(|bytes| format!("        {}\n", line(bytes))).collect()
    }
}

impl Gap {
    /// The first bit, the width, and what is stored there.
    fn put(&self) -> String {
        let BitField { start, width, shift, bias } = self.place;
        let value = if bias == 0 { self.value.into() } else { format!("{} - {bias}", self.value) };
        let stored = match shift {
            0 => value,
            _ if value.contains(' ') => format!("({value}) >> {shift}"),
            _ => format!("{value} >> {shift}"),
        };
        format!("{start}, {width}, {stored}")
    }
}
