//! C's pointers to values and to arrays of them.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::slice;

use crate::abi::MPI_ERR_ARG;
use crate::error::{Result, error};

/// A pointer argument, which may be null. It lasts for the call that it was passed to.
pub struct Pointer<'a, T> {
    target: Option<std::ptr::NonNull<T>>,
    parameter: &'a str,
}

/// A pointer that a call may write through. As cells, two such arguments may be the same.
pub type Out<'a, T> = Pointer<'a, Cell<T>>;

impl<'a, T> Pointer<'a, T> {
    /// # Safety
    ///
    /// Unless it is null, `target` is as many of `T` as the standard gives `parameter`, for `'a`.
    #[inline(always)]
    pub unsafe fn new(target: *mut c_void, parameter: &'a str) -> Self {
        Self { target: std::ptr::NonNull::new(target.cast()), parameter }
    }

    /// For a parameter where null means "ignore".
    #[inline(always)]
    pub fn optional(self) -> Option<&'a T> {
        // SAFETY: the promise made to `new`.
        self.target.map(|target| unsafe { target.as_ref() })
    }

    #[inline(always)]
    pub fn required(self) -> Result<&'a T> {
        Ok(&self.array(1)?[0])
    }

    /// Empty if the pointer is null. `len` must be the length that the standard gives the array.
    #[inline(always)]
    pub fn optional_array(self, len: usize) -> &'a [T] {
        // SAFETY: the promise made to `new`.
        self.target.map_or(&[], |target| unsafe { slice::from_raw_parts(target.as_ptr(), len) })
    }

    /// As `optional_array`, but only an empty array may be null.
    #[inline(always)]
    pub fn array(self, len: usize) -> Result<&'a [T]> {
        let parameter = self.parameter;
        if self.target.is_none() && len > 0 {
            return Err(error!(MPI_ERR_ARG, "`{parameter}` is a null pointer"));
        }
        Ok(self.optional_array(len))
    }
}

impl<T> Out<'_, T> {
    #[inline(always)]
    pub fn write(self, value: T) -> Result<()> {
        self.required().map(|target| target.set(value))
    }
}

impl Out<'_, c_char> {
    /// Writes as much of `text` as fits in `room` with a final NUL, and that length to `len`.
    pub fn write_text(self, text: &[u8], room: c_int, len: Out<c_int>) -> Result<()> {
        let text = &text[..text.len().min(room as usize - 1)];
        for (target, &byte) in self.array(text.len() + 1)?.iter().zip(text.iter().chain(&[0])) {
            target.set(byte as c_char);
        }
        len.write(text.len() as c_int)
    }
}
