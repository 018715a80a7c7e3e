//! Reading and writing the caller's memory. Each function needs its pointer to be null or as good as its type says.

use crate::error::{Error, QPUC_BAD_ARGUMENT, QPUC_UNSUPPORTED};
use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;

/// No struct will ever be as large, so such a size was never set.
const MAX_STRUCT_BYTES: usize = 4096;

/// A struct that starts with its size, and may gain members at its end.
///
/// # Safety
/// Its first member is a `usize`, it has no padding at its end, and any bits are a value of it.
pub unsafe trait Growing: Copy {
    /// Its size in the first release. That is its size now, until it grows.
    const FIRST_BYTES: usize = size_of::<Self>();
}

pub unsafe fn size_of_callers<T: Growing>(pointer: *const T, name: &str) -> Result<usize, Error> {
    let size = *unsafe { pointer.cast::<usize>().as_ref() }.ok_or_else(|| Error::null(name))?;
    if (T::FIRST_BYTES..=MAX_STRUCT_BYTES).contains(&size) && size % align_of::<T>() == 0 {
        return Ok(size);
    }
    Err(Error::new(QPUC_BAD_ARGUMENT, format!("the `size` of `{name}` is {size}; set it to the struct's sizeof")))
}

/// Members that the caller lacks are 0, and those that we lack must be.
pub unsafe fn read_sized<T: Growing>(pointer: *const T, name: &str) -> Result<T, Error> {
    let size = unsafe { size_of_callers(pointer, name) }?;
    let (known, mut copy) = (size.min(size_of::<T>()), MaybeUninit::<T>::zeroed());
    if unsafe { slice(pointer.cast::<u8>().add(known), size - known, name) }?.iter().any(|&byte| byte != 0) {
        return Err(Error::new(QPUC_UNSUPPORTED, format!("`{name}` sets a member that is newer than this library")));
    }
    unsafe {
        copy.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(pointer.cast(), known);
        Ok(copy.assume_init())
    }
}

/// Keeps the caller's size, and zeroes the members that we lack.
pub unsafe fn write_sized<T: Growing>(pointer: *mut T, value: T, name: &str) -> Result<(), Error> {
    unsafe {
        let size = size_of_callers(pointer, name)?;
        pointer.cast::<u8>().write_bytes(0, size);
        pointer.cast::<u8>().copy_from_nonoverlapping((&raw const value).cast(), size.min(size_of::<T>()));
        pointer.cast::<usize>().write(size);
    }
    Ok(())
}

pub unsafe fn out<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut MaybeUninit<T>, Error> {
    unsafe { pointer.cast::<MaybeUninit<T>>().as_mut() }.ok_or_else(|| Error::null(name))
}

/// Null will do for no elements.
pub unsafe fn slice<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T], Error> {
    match count {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(Error::null(name)),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(Error::new(QPUC_BAD_ARGUMENT, format!("`{name}` cannot have {count} elements")))
        }
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, count) }),
    }
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>, Error> {
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| Error::new(QPUC_BAD_ARGUMENT, format!("`{name}` is not UTF-8")))
}

/// What a number of the interface stands for.
pub fn look_up<T: Copy>(table: &[(u32, T)], number: u32, name: &str) -> Result<T, Error> {
    table.iter().find(|&&(own, _)| own == number).map(|&(_, value)| value).ok_or_else(|| Error::unknown(name, number))
}

/// The same, for numbers that count from 0.
pub fn nth<T: Copy>(table: &[T], number: u32, name: &str) -> Result<T, Error> {
    table.get(number as usize).copied().ok_or_else(|| Error::unknown(name, number))
}

/// Gives the size of `made`, and copies it unless `buffer` is null.
pub unsafe fn copy_out(made: &[u8], buffer: *mut c_void, room: usize, bytes: *mut usize) -> Result<(), Error> {
    let needed = *unsafe { out(bytes, "bytes") }?.write(made.len());
    if buffer.is_null() {
        return Ok(());
    }
    if room < needed {
        return Err(Error::new(QPUC_BAD_ARGUMENT, format!("`room` is {room}, but {needed} bytes are needed")));
    }
    unsafe { buffer.cast::<u8>().copy_from_nonoverlapping(made.as_ptr(), needed) };
    Ok(())
}
