//! Output and input.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::process::Stdio;

use rustix::pty::{self, OpenptFlags};

use crate::other_hosts::across;
use crate::support::{Job, WEIR, eventually, weir_run};

#[test]
fn lines_arrive_whole_in_order_and_labelled_from_every_depth_of_the_tree() {
    let job = across("-H localhost:2,a:2,b,c --fanout 1 --tag-output");
    let job = job.script(r#"seq -f "$PMI_RANK %050g" 20000"#).run();
    let mut counts = [0; 6];
    for line in job.stdout.lines() {
        let rank = usize::from(line.as_bytes()[1] - b'0');
        counts[rank] += 1;
        assert_eq!(line, format!("[{rank}] {rank} {:050}", counts[rank]));
    }
    assert_eq!((job.status, counts), (Some(0), [20_000; 6]));
}

#[test]
fn standard_error_stays_apart_and_unfinished_lines_are_not_mixed() {
    let job = weir_run("-n 2").script("printf out; printf error >&2").run();
    assert_eq!((job.stdout.as_str(), job.stderr.as_str()), ("out\nout", "error\nerror"));
}

#[test]
fn streams_that_share_a_file_do_not_share_a_line() {
    let script = "if ((PMI_RANK)); then until [[ -s stdout ]]; do sleep 0.01; done; printf error >&2; exit 3; fi
                  printf working; exec sleep 600";
    let job = Job::new("sh").words(r#"-c 'exec "$0" run -H localhost:2 "$@" 2>&1'"#).arg(WEIR);
    let job = job.script(script).run();
    assert!(job.stdout.starts_with("working\nerror\nweir: rank 1 on "), "{}", job.stdout);
}

#[test]
fn a_prompt_shows_before_it_is_answered() {
    let mut job = across("-H a").script(r#"printf 'name? '; read -r name; echo "hello $name""#);
    job.command.stdin(Stdio::piped());
    let mut job = job.start();
    eventually("the prompt", || job.read("stdout") == "name? ");
    job.launcher.stdin.take().unwrap().write_all(b"weir\n").unwrap();
    assert_eq!(job.wait().lines(), ["name? hello weir"]);
}

#[test]
fn input_reaches_rank_zero_alone_byte_for_byte() {
    let input: Vec<u8> = (0..3_000_000_u64).map(|n| (n * n / 7) as u8).collect();
    for hosts in ["localhost:2", "a,b", "a,localhost"] {
        let mut job = across(&format!("-H {hosts} cat")).file("input", &input);
        job.command.stdin(File::open(job.path("input")).unwrap());
        assert!(job.run().bytes == input, "on {hosts}");
    }
}

#[test]
fn input_that_rank_zero_never_reads_does_not_hold_the_job() {
    let mut job = weir_run("-n 2 echo done");
    job.command.stdin(File::open("/dev/zero").unwrap());
    assert_eq!(job.run().lines(), ["done"; 2]);
}

#[test]
fn a_stalled_reader_holds_up_only_the_ranks_that_print_and_loses_nothing() {
    const BYTES: u64 = 200_000_000;
    let script = format!(
        "init; ((PMI_RANK)) || {{ yes | head -c {BYTES} && touch printed; }} &
         sleep 1; barrier; finalize; touch passed$PMI_RANK; wait"
    );
    let mut job = across("-H a,b").script(&script);
    job.command.stdout(Stdio::piped());
    let (passed, printed) = (job.path("passed0"), job.path("printed"));
    let mut job = job.start();
    eventually("the barrier", || passed.exists());
    assert!(!printed.exists(), "the output was stored somewhere");
    for (pid, command) in job.processes() {
        let Ok(status) = fs::read_to_string(format!("/proc/{pid}/status")) else { continue };
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("0 kB");
        let peak_kib: u32 = peak.trim_end_matches("kB").trim().parse().unwrap();
        assert!(peak_kib < 32 << 10, "{command} took {peak}");
    }
    let mut output = job.launcher.stdout.take().unwrap();
    assert_eq!(io::copy(&mut output, &mut io::sink()).unwrap(), BYTES);
    assert_eq!(job.wait().status, Some(0));
}

#[test]
fn a_reader_that_leaves_ends_the_job_quietly_and_a_full_disk_does_not() {
    let mut job = weir_run("-n 2 yes");
    job.command.stdout(Stdio::piped());
    let mut job = job.start();
    job.launcher.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let job = job.wait();
    assert_eq!((job.status, job.stderr.as_str()), (Some(141), ""));

    let mut job = weir_run("-n 2 echo lost");
    job.command.stdout(File::create("/dev/full").unwrap());
    job.run().assert_failed(1, &["output", "No space"]);
}

#[test]
fn ranks_print_to_a_terminal_when_the_launcher_does() {
    let terminal = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC);
    let mut job = weir_run("-n 2").script("test -t 1 && echo shown && echo terminal >&2");
    job.command.stdout(terminal.unwrap());
    assert_eq!(job.run().stderr, "terminal\nterminal\n");
    weir_run("-n 1 test -t 1").run().assert_failed(1, &["status 1"]);
}
