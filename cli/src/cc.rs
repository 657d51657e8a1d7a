//! `weir cc` and `weir c++`: the system's compiler, with weir's header and library.

use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

const LIBRARY: &str = "libmpi_abi.so";
const SONAME: &str = "libmpi_abi.so.1";
/// With any of these the compiler stops before linking, and may warn of a linker's options.
const WITHOUT_LINKING: [&str; 6] = ["-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"];

#[derive(Clone, Copy)]
pub enum Language {
    C,
    Cxx,
}

pub fn main(language: Language, arguments: &[OsString]) -> Result<ExitCode> {
    if arguments == ["--libdir"] {
        println!("{}", library_folder()?.display());
        return Ok(ExitCode::SUCCESS);
    }
    // Not CC and CXX, which a build that uses this command sets to this command.
    let (variable, default) = match language {
        Language::C => ("WEIR_CC", "cc"),
        Language::Cxx => ("WEIR_CXX", "c++"),
    };
    let compiler = env::var_os(variable).unwrap_or(default.into());
    let mut command = Command::new(&compiler);
    command.arg("-I").arg(header_folder()?).args(arguments);
    if links(arguments) {
        // Last, since a linker takes from a library only what the files before it need.
        let folder = library_folder()?;
        command.arg("-L").arg(&folder).args(["-Xlinker", "-rpath", "-Xlinker"]).arg(&folder);
        command.arg("-lmpi_abi");
    }
    Err(command.exec()).with_context(|| {
        format!("cannot run {compiler:?}; install it, or name another compiler in {variable}")
    })
}

/// A call with options alone, such as `-v`, names nothing to link.
fn links(arguments: &[OsString]) -> bool {
    let is_operand = |word: &OsString| word == "-" || !word.as_encoded_bytes().starts_with(b"-");
    // To the linker, -E, -S and -M mean something else.
    let mut compilers =
        arguments.iter().enumerate().filter(|&(at, _)| at == 0 || arguments[at - 1] != "-Xlinker");
    arguments.iter().any(is_operand)
        && !compilers.any(|(_, word)| WITHOUT_LINKING.iter().any(|option| word == option))
}

/// Under the prefix that this command is installed in, or else in the sources it was built from.
fn header_folder() -> Result<PathBuf> {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("../capi/include");
    find("mpi.h", [own_folder()?.join("../include"), sources])
}

/// Beside this command, where Cargo leaves it, or else under the same prefix.
fn library_folder() -> Result<PathBuf> {
    let own = own_folder()?;
    let folder = find(LIBRARY, [own.clone(), own.join("../lib")])?;
    // Cargo does not give a library the name that programs load it by.
    match symlink(LIBRARY, folder.join(SONAME)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            Err(error).with_context(|| format!("cannot link {SONAME} to {LIBRARY} in {folder:?}"))
        }
        _ => Ok(folder),
    }
}

fn own_folder() -> Result<PathBuf> {
    let mut path = env::current_exe().context("cannot tell where this command is")?;
    path.pop();
    Ok(path)
}

fn find(file: &str, folders: [PathBuf; 2]) -> Result<PathBuf> {
    let found = folders.iter().find(|folder| folder.join(file).exists()).with_context(|| {
        format!("{file} is in none of {folders:?}: run `cargo build --release` in weir's sources")
    })?;
    Ok(found.canonicalize()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line_links(line: &str) -> bool {
        links(&line.split_whitespace().map(Into::into).collect::<Vec<_>>())
    }

    #[test]
    fn the_library_is_added_to_every_call_that_links() {
        for line in
            ["a.c", "-o a a.o -lm", "-MD -MF a.d a.c", "-xc -", "-shared a.o", "a.c -Xlinker -E"]
        {
            assert!(line_links(line), "{line}");
        }
    }

    #[test]
    fn the_library_is_left_out_of_calls_that_do_not_link() {
        for line in
            ["", "-v", "--version", "-c a.c", "a.c -S", "-dM -E -", "-MM a.c", "-fsyntax-only a.c"]
        {
            assert!(!line_links(line), "{line}");
        }
    }
}
