//! Statuses and messages. No panic crosses into C.

use qpuc_compiler::ErrorKind;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

/// QPUC_OK, or why a call failed. Later releases may add more.
pub type Status = i32;

pub const QPUC_OK: Status = 0;
/// A pointer is NULL, or a size or a number is not one that the call takes.
pub const QPUC_BAD_ARGUMENT: Status = 1;
/// The shader, the object or the state is malformed.
pub const QPUC_INVALID: Status = 2;
/// The input is valid, but uses something that this release or this GPU lacks.
pub const QPUC_UNSUPPORTED: Status = 3;
/// The shader exceeds a limit, which the message gives.
pub const QPUC_LIMIT: Status = 4;
/// The stages do not fit together.
pub const QPUC_LINK: Status = 5;
/// The pipeline has no such program.
pub const QPUC_ABSENT: Status = 6;
/// A bug in qpuc. The library may still be used.
pub const QPUC_INTERNAL: Status = 7;

/// Why a call failed.
#[derive(Clone, Debug)]
pub struct Error {
    status: Status,
    message: CString,
}

impl Error {
    pub(crate) fn new(status: Status, message: impl ToString) -> Self {
        Self { status, message: CString::new(message.to_string().replace('\0', "\\0")).unwrap_or_default() }
    }

    pub(crate) fn null(name: &str) -> Self {
        Self::new(QPUC_BAD_ARGUMENT, format!("`{name}` is NULL"))
    }

    pub(crate) fn unknown(name: &str, number: u32) -> Self {
        Self::new(QPUC_BAD_ARGUMENT, format!("{number} is not a value that `{name}` takes"))
    }
}

impl From<qpuc_compiler::Error> for Error {
    fn from(error: qpuc_compiler::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Invalid => QPUC_INVALID,
            ErrorKind::Unsupported => QPUC_UNSUPPORTED,
            ErrorKind::Limit => QPUC_LIMIT,
            ErrorKind::Link => QPUC_LINK,
            _ => QPUC_INTERNAL,
        };
        Self::new(status, error)
    }
}

/// Does a call's work, and reports how it ended.
///
/// # Safety
/// `error` is null or can be written.
pub(crate) unsafe fn guarded(error: *mut *mut Error, work: impl FnOnce() -> Result<(), Error>) -> Status {
    let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Error::new(QPUC_INTERNAL, format!("internal error: {}", message.unwrap_or("no message"))))
    });
    let status = result.as_ref().err().map_or(QPUC_OK, |error| error.status);
    if !error.is_null() {
        unsafe { error.write(result.err().map_or(ptr::null_mut(), |error| Box::into_raw(Box::new(error)))) };
    }
    status
}

/// The stage, the place and the cause, in UTF-8; "" for NULL. It lasts as long as the error.
///
/// # Safety
/// The error has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qpuc_error_message(error: *const Error) -> *const c_char {
    unsafe { error.as_ref() }.map_or(c"".as_ptr(), |error| error.message.as_ptr())
}

/// Frees an error. NULL is ignored.
///
/// # Safety
/// Nothing uses it afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qpuc_error_free(error: *mut Error) {
    if !error.is_null() {
        drop(unsafe { Box::from_raw(error) });
    }
}

#[cfg(test)]
mod tests {
    use super::{QPUC_INTERNAL, guarded};

    #[test]
    fn a_panic_becomes_a_status_with_its_message() {
        let mut error = std::ptr::null_mut();
        assert_eq!(unsafe { guarded(&raw mut error, || panic!("planted\0")) }, QPUC_INTERNAL);
        assert_eq!(unsafe { Box::from_raw(error) }.message.as_c_str(), c"internal error: planted\\0");
    }
}
