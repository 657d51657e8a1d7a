//! Derives the library's constants and entry points from its header, so that each is stated once.

mod constants;
mod entry_points;

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=include");
    println!("cargo::rerun-if-changed=src/calls");
    // The helper thread runs this library's code, so `dlclose` must not unmap it.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmpi_abi.so.1,-z,nodelete");

    let calls = fs::read_dir("src/calls")?
        .map(|file| fs::read_to_string(file?.path()))
        .collect::<io::Result<String>>()?;
    let prototypes = fs::read_to_string("include/mpi_functions.h")?;
    let header = fs::read_to_string("include/mpi.h")?;

    let folder = env::var_os("OUT_DIR").expect("Cargo runs this script");
    let write = |name, text| fs::write(Path::new(&folder).join(name), text);
    write("constants.rs", constants::translate(&header))?;
    write("entry_points.rs", entry_points::translate(&prototypes, &calls))
}

/// The Rust type that has the representation of a C type that is passed by value.
fn rust_type(c_type: &str) -> String {
    match c_type {
        "char" | "int" | "double" | "void" => format!("std::ffi::c_{c_type}"),
        "MPI_Aint" => "isize".into(),
        "MPI_Count" | "MPI_Offset" => "i64".into(),
        "MPI_T_cb_safety" | "MPI_T_source_order" => rust_type("int"),
        tool_handle if tool_handle.starts_with("MPI_T_") => "usize".into(),
        handle => format!("crate::abi::{}Handle", handle.trim_start_matches("MPI_")),
    }
}
