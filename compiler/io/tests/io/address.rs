//! Buffer pointers in each address format.

use crate::{parse, pin, words};
use qpuc_io::{AddressFormat, lower_buffers};
use qpuc_ir::interpret::{Bytes, Launch, Region, Seeded, interpret};
use qpuc_ir::{Shader, validate};

const SHADER: &str = "stage compute
    push_constant \"offset\" offset=0 type=u32
    descriptor @constants uniform_buffer binding=0
    descriptor @data storage_buffer binding=1
    main
      %constants = resource @constants, 0
      %data = resource @data, 0
      %offset = load.push 0
      %pair: b32x2 = load.ubo %constants, %offset base=4
      store.ssbo %pair, %data, 8
      %size = buffer_size %constants
      %old = atomic.add.ssbo %data, 0, %size
      return";

fn lowered(format: AddressFormat) -> Shader {
    let mut shader = parse(SHADER);
    assert_eq!(lower_buffers(&mut shader, format), Ok(format != AddressFormat::IndexOffset));
    validate(&shader).unwrap();
    shader
}

/// Runs with the two buffers, of four words each, side by side in `region`, and gives the second.
fn run(format: AddressFormat, region: Region, offset: u32, has_constants: bool) -> Vec<Option<u32>> {
    let start = if let Region::Global(address) = region { address } else { 0 };
    let table = [format.entry(has_constants.then_some((start, 16))), format.entry(Some((start + 16, 16)))];
    let push = Bytes::from_words(&[[offset, 0, 0, 0], table[0], table[1]].concat());
    let launch = Launch::new().with(Region::Push, push).with(region, words(10, 8));
    interpret(&lowered(format), &launch, &mut Seeded(0)).unwrap().results.memory[&region].words().split_off(4)
}

#[test]
fn every_format_gives_the_same_memory() {
    let launch = Launch::new()
        .with(Region::Push, Bytes::from_words(&[4]))
        .with(Region::buffer(0, 0), words(10, 4))
        .with(Region::buffer(0, 1), words(14, 4));
    let original = lowered(AddressFormat::IndexOffset);
    let expected = interpret(&original, &launch, &mut Seeded(0)).unwrap().results.memory[&Region::buffer(0, 1)].words();
    assert_eq!(expected, [30, 15, 12, 13].map(Some));
    pin("address_index_offset", &original);
    for (name, format, region) in [
        ("address_offset32", AddressFormat::Offset32, Region::buffer(0, 2)),
        ("address_global32", AddressFormat::Global32, Region::Global(0x8000_0000)),
        ("address_global64", AddressFormat::Global64, Region::Global(0x1_ffff_fff0)),
        ("address_bounded_global", AddressFormat::BoundedGlobal, Region::Global(0x1_ffff_fff0)),
    ] {
        assert_eq!(run(format, region, 4, true), expected, "{format:?}");
        pin(name, &lowered(format));
    }
}

#[test]
fn a_bounded_pointer_reads_zero_past_its_end_or_when_null() {
    let run = |offset, has_constants| run(AddressFormat::BoundedGlobal, Region::Global(0x1000), offset, has_constants);
    assert_eq!(run(8, true), [30, 15, 0, 0].map(Some));
    assert_eq!(run(u32::MAX - 7, true), [30, 15, 0, 0].map(Some));
    assert_eq!(run(0, false), [14, 15, 0, 0].map(Some));
}

#[test]
fn null_is_all_ones_where_zero_is_a_place() {
    assert_eq!(AddressFormat::Offset32.entry(None), [u32::MAX, 0, 0, 0]);
    assert_eq!(AddressFormat::IndexOffset.entry(None), [u32::MAX, u32::MAX, 0, 0]);
    assert_eq!(AddressFormat::Global32.entry(None), [0; 4]);
    assert_eq!(AddressFormat::Global64.entry(None), [0; 4]);
}
