//! The program object: a magic number, a version, the payload's length and its SHA-256, and then the payload.

use super::document;
use crate::{Error, ErrorKind, Pipeline};
use alloc::{format, vec::Vec};
use sha2::{Digest, Sha256};

const VERSION: u32 = 1;

pub fn write(pipeline: &Pipeline) -> Vec<u8> {
    let payload = document::compact(pipeline);
    let length = (payload.len() as u32).to_le_bytes();
    [&Pipeline::OBJECT_MAGIC[..], &VERSION.to_le_bytes(), &length, &Sha256::digest(&payload), &payload].concat()
}

pub fn read(bytes: &[u8]) -> Result<Pipeline, Error> {
    let damaged = |why: &str| Error::new(ErrorKind::Invalid, format!("the program object is damaged: {why}"));
    let cut_short = || damaged("its header is cut short");
    let rest = bytes.strip_prefix(&Pipeline::OBJECT_MAGIC);
    let rest = rest.ok_or_else(|| Error::new(ErrorKind::Invalid, "this is not a program object"))?;
    let (&version, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
    let version = u32::from_le_bytes(version);
    if version != VERSION {
        let message = format!("the program object has version {version}, and this qpuc reads version {VERSION}");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let (&length, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
    let (checksum, payload) = rest.split_first_chunk::<32>().ok_or_else(cut_short)?;
    let length = u32::from_le_bytes(length);
    if u64::from(length) != payload.len() as u64 {
        return Err(damaged(&format!("{} bytes follow its header, which says {length}", payload.len())));
    }
    if Sha256::digest(payload)[..] != checksum[..] {
        return Err(damaged("its checksum does not match"));
    }
    document::read(payload)
        .map_err(|why| Error::new(ErrorKind::Invalid, format!("cannot read the program object: {why}")))
}
