//! What a datatype's handle stands for.

use std::ffi::{c_char, c_long};

use weir::raw::Element::{self, *};

use crate::abi::*;
use crate::error::{Error, Result, error};

/// Every predefined datatype's handle is less than this far above `MPI_DATATYPE_NULL`.
const HANDLES: usize = 256;
/// On each 64-bit machine that Linux runs on.
const LONG_DOUBLE_BYTES: u8 = 16;
const _: () = assert!(size_of::<c_long>() == 8, "the table is for 64-bit machines");

/// The groups by which the standard says which reductions a datatype has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Integer,
    Real,
    Complex,
    Logical,
    Byte,
    /// A value and an index.
    Pair,
    Opaque,
}

/// A datatype whose values follow one another with no gaps.
#[derive(Clone, Copy)]
pub struct Datatype {
    size: u8,
    pub family: Family,
    /// What the engine reduces it as, if anything. A complex number is two of these.
    pub element: Option<Element>,
}

const PREDEFINED: &[(Family, u8, Option<Element>, &[DatatypeHandle])] = {
    use Family::*;
    &[
        (Integer, 1, Some(if c_char::MIN < 0 { I8 } else { U8 }), &[MPI_CHAR]),
        (Integer, 1, Some(I8), &[MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INTEGER1]),
        (Integer, 2, Some(I16), &[MPI_SHORT, MPI_INT16_T, MPI_INTEGER2]),
        (Integer, 4, Some(I32), &[MPI_INT, MPI_INT32_T, MPI_INTEGER, MPI_INTEGER4]),
        (Integer, 8, Some(I64), &[MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_INTEGER8]),
        (Integer, 8, Some(I64), &[MPI_AINT, MPI_COUNT, MPI_OFFSET]),
        (Integer, 16, None, &[MPI_INTEGER16]),
        (Integer, 1, Some(U8), &[MPI_UNSIGNED_CHAR, MPI_UINT8_T]),
        (Integer, 2, Some(U16), &[MPI_UNSIGNED_SHORT, MPI_UINT16_T]),
        (Integer, 4, Some(U32), &[MPI_UNSIGNED, MPI_UINT32_T]),
        (Integer, 8, Some(U64), &[MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T]),
        (Real, 2, None, &[MPI_REAL2]),
        (Real, 4, Some(F32), &[MPI_FLOAT, MPI_REAL, MPI_REAL4]),
        (Real, 8, Some(F64), &[MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8]),
        (Real, 16, None, &[MPI_REAL16]),
        (Real, LONG_DOUBLE_BYTES, None, &[MPI_LONG_DOUBLE]),
        (Complex, 4, None, &[MPI_COMPLEX4]),
        (Complex, 8, Some(F32), &[MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX]),
        (Complex, 8, Some(F32), &[MPI_COMPLEX, MPI_COMPLEX8]),
        (Complex, 16, Some(F64), &[MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX]),
        (Complex, 16, Some(F64), &[MPI_DOUBLE_COMPLEX, MPI_COMPLEX16]),
        (Complex, 32, None, &[MPI_COMPLEX32]),
        (Complex, 2 * LONG_DOUBLE_BYTES, None, &[MPI_C_LONG_DOUBLE_COMPLEX]),
        (Complex, 2 * LONG_DOUBLE_BYTES, None, &[MPI_CXX_LONG_DOUBLE_COMPLEX]),
        (Logical, 1, Some(U8), &[MPI_C_BOOL, MPI_CXX_BOOL, MPI_LOGICAL1]),
        (Logical, 2, Some(U16), &[MPI_LOGICAL2]),
        (Logical, 4, Some(U32), &[MPI_LOGICAL, MPI_LOGICAL4]),
        (Logical, 8, Some(U64), &[MPI_LOGICAL8]),
        (Logical, 16, None, &[MPI_LOGICAL16]),
        (Byte, 1, Some(U8), &[MPI_BYTE]),
        (Pair, 8, None, &[MPI_2INT, MPI_FLOAT_INT, MPI_2INTEGER, MPI_2REAL]),
        (Pair, 16, None, &[MPI_2DOUBLE_PRECISION]),
        (Opaque, 1, None, &[MPI_PACKED, MPI_CHARACTER]),
        (Opaque, size_of::<libc::wchar_t>() as u8, None, &[MPI_WCHAR]),
    ]
};

/// `PREDEFINED`, indexed by handle.
static BY_HANDLE: [Option<Datatype>; HANDLES] = {
    let (mut table, mut rows) = ([None; HANDLES], PREDEFINED);
    while let [(family, size, element, handles), later_rows @ ..] = rows {
        let mut handles = *handles;
        while let [handle, later_handles @ ..] = handles {
            table[handle.0 - MPI_DATATYPE_NULL.0] =
                Some(Datatype { size: *size, family: *family, element: *element });
            handles = later_handles;
        }
        rows = later_rows;
    }
    table
};

impl Datatype {
    #[inline(always)]
    pub fn size(self) -> usize {
        self.size.into()
    }
}

impl DatatypeHandle {
    #[inline(always)]
    pub fn get(self) -> Result<Datatype> {
        let found = BY_HANDLE.get(self.0.wrapping_sub(MPI_DATATYPE_NULL.0));
        found.copied().flatten().ok_or_else(|| self.invalid())
    }

    /// The length of `count` values.
    #[inline(always)]
    pub fn bytes(self, count: impl Count) -> Result<usize> {
        let (count, size): (i64, _) = (count.into(), self.get()?.size);
        let bytes = count.checked_mul(size.into()).and_then(|bytes| usize::try_from(bytes).ok());
        bytes.ok_or_else(|| error!(MPI_ERR_COUNT, "no buffer can hold {count} of {self}"))
    }

    #[cold]
    fn invalid(self) -> Error {
        match self {
            MPI_SHORT_INT | MPI_LONG_INT | MPI_DOUBLE_INT | MPI_LONG_DOUBLE_INT => {
                Error::unsupported(format_args!("{self}, which has a gap in it"))
            }
            _ => error!(MPI_ERR_TYPE, "{self} is not a datatype"),
        }
    }
}
