//! Starting a rank, and the descriptors that lead to it.

use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, iter};

use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions};
use rustix::thread::CpuSet;

use super::pipes::{Reader, Source, Watchlist, Writer};
use super::processes::{Processes, Role};
use super::tether;
use crate::launcher::daemon::{RankEvent, Seat, StartError};
use crate::launcher::job::{Place, Program};
use crate::launcher::message::{Stream, World};
use crate::pmi::{self, line::Line};

/// Far more than any request of PMI-1 takes.
const REQUEST_BYTES_MAX: usize = 16 << 10;

#[derive(Debug, Default)]
pub struct RankPipes {
    pub requests: Reader,
    unfinished_request: Vec<u8>,
    pub printed: [Reader; 2],
    pub input: Writer,
}

impl RankPipes {
    pub fn start(
        seat: Seat,
        place: Place,
        world: &World,
        cpus: Option<CpuSet>,
        watchlist: &mut Watchlist,
        processes: &mut Processes,
    ) -> Result<Self, StartError> {
        let program = &world.job.programs[place.program as usize];
        let directory = Path::new(&program.directory);
        fs::metadata(directory.join(".")).map_err(|error| {
            StartError::Other(format!("cannot enter {directory:?}: {error}; choose with --wdir"))
        })?;
        let path = locate(program).ok_or(StartError::NoProgram)?;

        let mut start = || {
            let mut pipes = Self::default();
            let mut command = Command::new(&path);
            command.args(&program.arguments).current_dir(directory).env("PWD", directory);
            command.envs(program.variables.iter().cloned());
            let socket = pipes.connect(&mut command, seat, place, world, watchlist)?;
            processes.add_tethered(Role::Rank(seat), tether::spawn(command, Some(socket), cpus)?);
            Ok(pipes)
        };
        start().map_err(|error: io::Error| {
            StartError::Other(match error.kind() {
                ErrorKind::NotFound => format!(
                    "the interpreter that {path:?} names is missing (or its #! line ends in CRLF)"
                ),
                _ => format!("cannot run {path:?}: {error}"),
            })
        })
    }

    /// Leads the standard streams of `command` here. Returns its end of the PMI socket.
    fn connect(
        &mut self,
        command: &mut Command,
        seat: Seat,
        place: Place,
        world: &World,
        watchlist: &mut Watchlist,
    ) -> io::Result<OwnedFd> {
        command.stdin(Stdio::null());
        if place.rank == 0 {
            let (theirs, ours) = io::pipe()?;
            self.input = watchlist.writer(ours, Source::Input(seat))?;
            command.stdin(theirs);
        }
        // A host has only so many terminals, and a container may have none.
        let terminal = world.job.terminal.then(open_terminal).and_then(Result::ok);
        let (stdout, their_stdout) = terminal.map_or_else(open_pipe, Ok)?;
        let (stderr, their_stderr) = open_pipe()?;
        command.stdout(their_stdout).stderr(their_stderr);
        self.printed = [
            watchlist.reader(stdout, Source::Printed(seat, Stream::Stdout))?,
            watchlist.reader(stderr, Source::Printed(seat, Stream::Stderr))?,
        ];

        let (ours, theirs) = UnixStream::pair()?;
        self.requests = watchlist.reader(ours, Source::Requests(seat))?;
        let numbers = [
            (pmi::FD_VARIABLE, theirs.as_raw_fd() as u32),
            (pmi::RANK_VARIABLE, place.rank),
            (pmi::SIZE_VARIABLE, world.size),
            ("MPI_LOCALRANKID", place.local_rank),
            ("MPI_LOCALNRANKS", place.local_size),
        ];
        command.envs(numbers.map(|(name, number)| (name, number.to_string())));
        Ok(theirs.into())
    }

    /// The requests that one read completes, or `None` if there was nothing to read.
    pub fn read_requests(&mut self, buffer: &mut [u8]) -> Option<Vec<RankEvent>> {
        let received = &mut self.unfinished_request;
        received.extend(self.requests.read(buffer)?);
        if received.len() > REQUEST_BYTES_MAX {
            received.push(b'\n');
        }
        Some(iter::from_fn(|| Line::take(received)).map(RankEvent::Request).collect())
    }
}

/// Looks on `PATH` as a shell does, and then in the working directory as `mpirun` does.
fn locate(program: &Program) -> Option<PathBuf> {
    let directory = Path::new(&program.directory);
    let name = Path::new(&program.name);
    if program.name.as_bytes().contains(&b'/') {
        return directory.join(name).exists().then(|| name.to_owned());
    }
    let given = program.variables.iter().rfind(|(variable, _)| variable == "PATH");
    let search = given.map(|(_, value)| value.clone()).or_else(|| env::var_os("PATH"));
    if env::split_paths(&search.unwrap_or_default())
        .any(|on| directory.join(on).join(name).is_file())
    {
        return Some(name.to_owned());
    }
    directory.join(name).is_file().then(|| Path::new(".").join(name))
}

fn open_pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))
}

/// Like a pipe, but its writer takes it for a terminal.
fn open_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let reader = pty::openpt(flags)?;
    pty::unlockpt(&reader)?;
    let writer = pty::ioctl_tiocgptpeer(&reader, flags)?;
    let mut settings = termios::tcgetattr(&writer)?;
    settings.make_raw();
    termios::tcsetattr(&writer, OptionalActions::Now, &settings)?;
    Ok((reader, writer))
}
