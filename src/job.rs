//! A rank's life: joining the job, leaving it, and ending it.

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::config::Config;
use crate::runtime::{Awaited, Directory, Runtime};
use crate::{Comm, ErrorKind, Result};

/// The status of a Rust program that panics.
const PANIC_STATUS: i32 = 101;

/// A rank that has lost a peer waits this long before it ends the job. If the peer died, the
/// launcher ends the job first, and with the true cause.
const LOST_PEER_GRACE: Duration = Duration::from_millis(500);

/// Runs this process as one rank of a job, and returns what `main` does.
///
/// `main` gets the communicator of all the ranks. When it returns, this waits for the other ranks
/// to finish too. If it fails or panics, the cause is printed and the whole job ends, with status 1
/// or 101. A process can join a job only once.
pub fn run<T>(main: impl FnOnce(Comm) -> Result<T, Box<dyn std::error::Error + Send + Sync>>) -> T {
    let world = join().unwrap_or_else(|error| {
        report(error);
        std::process::exit(1)
    });
    match panic::catch_unwind(AssertUnwindSafe(|| main(world.clone()))) {
        Ok(Ok(value)) => {
            leave(&world);
            value
        }
        Ok(Err(error)) => {
            let causes = std::iter::successors(Some(&*error as &dyn std::error::Error), |error| {
                error.source()
            });
            abort(&world, 1, &causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
        }
        Err(_) => abort(&world, PANIC_STATUS, "it panicked"),
    }
}

/// Joins the job, and returns the communicator of all its ranks. Blocks until they all have.
pub fn join() -> Result<Comm> {
    static HAS_JOINED: AtomicBool = AtomicBool::new(false);
    if HAS_JOINED.swap(true, Ordering::Relaxed) {
        return Err(ErrorKind::start(
            "this process has joined a job already, and can do so only once",
        ));
    }
    let config = Config::from_env().map_err(ErrorKind::Config)?;
    let directory = Directory::from_env().map_err(ErrorKind::start)?;
    Ok(Comm::world(Runtime::start(&config, directory).map_err(ErrorKind::start)?))
}

/// Leaves the job, once every rank is ready to. Until then this rank goes on serving the others.
pub fn leave(world: &Comm) {
    if is_forked_child(world) {
        return;
    }
    let mut call = world.runtime.enter();
    call.router.directory.say_farewell();
    // No link closes until every rank has all that it asked for, so no tail can be lost.
    let farewells =
        call.wait(|engine| (!engine.router.directory.has_farewells()).then_some(Awaited::Launcher));
    if farewells.is_ok() {
        call.router.directory.finalize();
        call.close();
    }
}

/// Ends the whole job with status `code`, and tells the user `why`.
pub fn abort(comm: &Comm, code: i32, why: &str) -> ! {
    let _ = std::io::stdout().flush();
    if !is_forked_child(comm) {
        if comm.runtime.enter().router.has_lost_any() {
            std::thread::sleep(LOST_PEER_GRACE);
        }
        let mut call = comm.runtime.enter();

        call.router.directory.abort(code, why);
    }
    exit_now(code)
}

/// Writes one line to standard error in one piece, so that other ranks' lines cannot tear it.
pub(crate) fn report(message: impl std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("weir: {message}\n").as_bytes());
}

/// A child has copies of its parent's links, and no right to speak on them.
fn is_forked_child(comm: &Comm) -> bool {
    rustix::process::getpid() != comm.runtime.process
}

/// Exits without running the program's exit handlers, which might call weir and wait for ever.
#[allow(unsafe_code)]
pub(crate) fn exit_now(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}
