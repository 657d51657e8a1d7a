//! The header's handles and constants.
#![allow(dead_code, reason = "the header has more than weir uses")]

use std::ffi::c_int;
use std::fmt;

/// The standard keeps lower values for its predefined handles.
const FIRST_FREE_HANDLE: usize = 0x1000;

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name(pub usize);

        impl $name {
            /// The handle for a place in a table.
            pub const fn at(index: usize) -> Self {
                Self(FIRST_FREE_HANDLE + index)
            }

            /// The inverse of `at`. A predefined handle gives a place that no table has.
            pub const fn index(self) -> usize {
                self.0.wrapping_sub(FIRST_FREE_HANDLE)
            }
        }

        /// Its name in C if it is predefined, and otherwise its value.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match CONSTANTS.iter().find(|(_, value)| value.downcast_ref() == Some(self)) {
                    Some((name, _)) => f.write_str(name),
                    None => write!(f, "{:#x}", self.0),
                }
            }
        }
    )*};
}

handles!(CommHandle, DatatypeHandle, ErrhandlerHandle, FileHandle, GroupHandle, InfoHandle);
handles!(MessageHandle, OpHandle, RequestHandle, SessionHandle, WinHandle);

macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(pub const $name: $type = $value;)*

        const CONSTANTS: &[(&str, &dyn std::any::Any)] = &[$((stringify!($name), &$name)),*];

        #[cfg(test)]
        const PRINTABLE: &[(&str, &dyn fmt::Debug)] = &[$((stringify!($name), &$name)),*];
    };
}

include!(concat!(env!("OUT_DIR"), "/constants.rs"));

/// The name of the error class with this value, if there is one.
pub fn class_name(class: c_int) -> Option<&'static str> {
    let is_class = |name: &str| name == "MPI_SUCCESS" || name.contains("_ERR_");
    let mut named = CONSTANTS.iter().filter(|(_, value)| value.downcast_ref() == Some(&class));
    named.find_map(|&(name, _)| is_class(name).then_some(name))
}

/// `int` in a function's plain form, and `MPI_Count` in its `_c` form.
pub trait Count: Copy + Into<i64> + From<c_int> + TryFrom<usize> {
    /// `MPI_UNDEFINED` if there is no value, or it does not fit.
    fn or_undefined(value: Option<usize>) -> Self {
        value.and_then(|value| value.try_into().ok()).unwrap_or(MPI_UNDEFINED.into())
    }
}

impl Count for c_int {}
impl Count for i64 {}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use super::PRINTABLE;
    use crate::status::Status;

    #[test]
    fn the_c_compiler_reads_the_header_as_the_build_script_does() {
        let mut facts = vec![
            format!("sizeof(MPI_Status) == {}", size_of::<Status>()),
            format!("_Alignof(MPI_Status) == {}", align_of::<Status>()),
        ];
        for (name, value) in PRINTABLE {
            let number = format!("{value:?}").replace(char::is_alphabetic, "");
            facts.push(format!("(intptr_t){name} == {number}"));
        }
        let checks: String = facts.iter().map(|fact| format!("assert({fact});\n")).collect();

        let folder = tempfile::tempdir().unwrap();
        let [source, program] = ["check.c", "check"].map(|name| folder.path().join(name));
        fs::write(&source, format!("#include <assert.h>\nint main(void) {{\n{checks}}}")).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-include", "include/mpi.h"]).arg(source).arg("-o").arg(&program);
        assert!(cc.status().unwrap().success());
        assert!(Command::new(program).status().unwrap().success());
    }
}
