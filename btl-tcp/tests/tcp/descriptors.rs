//! Descriptors: too few of them, and who inherits them.

use std::fs::File;
use std::process::Command;
use std::{env, iter, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use weir_btl::conformance::{Node, pair};

use crate::{expect_link, expect_unreachable, stray, tcp};

const HARD_LIMIT: u64 = 100;

/// Runs the calling test again in a process of its own, since a limit binds every thread.
fn with_soft_limit(soft: u64, test: impl FnOnce()) {
    const MARK: &str = "WEIR_TEST_IS_ALONE";
    if env::var_os(MARK).is_some() {
        let limit = Rlimit { current: Some(soft), maximum: Some(HARD_LIMIT) };
        setrlimit(Resource::Nofile, limit).unwrap();
        return test();
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env(MARK, "1");
    let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
}

/// Takes every descriptor that is left.
fn hog() -> Vec<File> {
    iter::from_fn(|| File::open("/dev/null").ok()).collect()
}

#[test]
fn the_soft_limit_is_raised_when_it_is_in_the_way() {
    with_soft_limit(30, || {
        let [mut a, mut b] = Node::job(tcp);
        let _hogged = hog();
        expect_link(&mut a, &mut b);
        assert_eq!(getrlimit(Resource::Nofile).current, Some(HARD_LIMIT));
    });
}

#[test]
fn the_hard_limit_of_either_end_is_named_to_the_dialler() {
    with_soft_limit(HARD_LIMIT, || {
        let [mut a, mut b] = Node::job(tcp);
        let mut hogged = hog();
        for is_listeners_limit in [false, true] {
            a.connect(&b);
            let reason = expect_unreachable(&mut a, || b.service());
            assert!(reason.contains("all 100 file") && reason.contains("ulimit"), "{reason}");
            assert_eq!(reason.contains("the process there"), is_listeners_limit, "{reason}");
            b.doze();
            hogged.pop();
        }
        expect_link(&mut a, &mut b);
    });
}

#[test]
fn a_stray_gives_up_its_descriptor_to_a_peer() {
    with_soft_limit(HARD_LIMIT, || {
        let [mut a, mut b] = Node::job(tcp);
        let _stray = stray(&b);
        b.expect_waking();
        b.service();
        let mut hogged = hog();
        hogged.pop();
        expect_link(&mut a, &mut b);
    });
}

#[test]
fn a_program_that_a_rank_starts_inherits_no_descriptor() {
    let inherited = || Command::new("ls").arg("/proc/self/fd").output().unwrap().stdout;
    let before = inherited();
    let _nodes = pair(tcp);
    assert!(!before.is_empty());
    assert_eq!(inherited(), before);
}
