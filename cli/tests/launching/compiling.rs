//! What `weir cc` hands to the compiler.

use crate::support::{Job, WEIR};

#[test]
fn arguments_reach_the_compiler_untouched_and_its_status_comes_back() {
    for (language, variable) in [("cc", "WEIR_CC"), ("c++", "WEIR_CXX")] {
        // A shell writes it: other threads' forks could hold a file open for writing, so it cannot run.
        let script = r#"printf '#!/bin/sh\nshift 2; printf "%%s|" "$@"; exit 9' >compiler
                        chmod +x compiler && exec "$0" "$@""#;
        let job = Job::new("sh").arg("-c").arg(script).arg(WEIR).arg(language);
        let job = job.env(variable, "./compiler").words("--help -- -c 'a b.c' '' '-DA=$B'").run();
        assert_eq!((job.status, job.stdout.as_str()), (Some(9), "--help|--|-c|a b.c||-DA=$B|"));
    }
}
