//! `weir cc` itself.

use std::path::Path;

use crate::program::{Program, compiler};
use crate::support::Job;

const PRINTS_SIZE: &str = r#"
    #include <mpi.h>
    #include <stdio.h>
    int main(void) {
        int size;
        MPI_Init(NULL, NULL);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        printf("%d\n", size);
        return MPI_Finalize();
    }
"#;

#[test]
fn compiling_and_linking_may_be_separate_steps() {
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("size.o");
    let compile = compiler("cc").file("size.c", PRINTS_SIZE).words("-c size.c -o").arg(&object);
    assert_eq!(compile.words("-std=c99 -pedantic -Wall -Wextra -Werror").run().lines(), [""; 0]);
    assert_eq!(Program::linked_by(compiler("cc").arg(&object)).run("-n 2", "").lines(), ["2", "2"]);
}

#[test]
fn a_program_started_by_itself_is_a_job_of_one_rank() {
    let program = Program::linked_by(compiler("cc").file("size.c", PRINTS_SIZE).arg("size.c"));
    assert_eq!(Job::new(&program.path).env("LD_LIBRARY_PATH", "").run().lines(), ["1"]);
}

#[test]
fn programs_load_the_standard_name_from_libdir() {
    let program = Program::linked_by(compiler("cc").file("size.c", PRINTS_SIZE).arg("size.c"));
    let library =
        Path::new(compiler("cc").arg("--libdir").run().lines()[0]).join("libmpi_abi.so.1");
    let loaded =
        Job::new(&program.path).env("LD_LIBRARY_PATH", "").env("LD_TRACE_LOADED_OBJECTS", "1");
    let loaded = loaded.run().stdout;
    assert!(loaded.contains(&format!("libmpi_abi.so.1 => {}", library.display())), "{loaded}");
}

#[test]
fn a_missing_compiler_is_named() {
    for (language, variable) in [("cc", "WEIR_CC"), ("c++", "WEIR_CXX")] {
        let ended = compiler(language).env(variable, "no-such-compiler").arg("size.c").run();
        assert_ne!(ended.status, Some(0));
        assert!(ended.stderr.contains("no-such-compiler") && ended.stderr.contains(variable));
    }
}

#[test]
#[ignore = "second tier: needs a C++ compiler"]
fn a_cxx_program_builds_and_runs() {
    let compile = compiler("c++").file("size.cpp", PRINTS_SIZE).words("-Wall -pedantic size.cpp");
    assert_eq!(Program::linked_by(compile).run("-n 2", "").lines(), ["2", "2"]);
}
