//! Every process below a daemon: those that it started, and the orphans that it adopts.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::{self, Pid, Signal, WaitOptions};

use super::tether::Tether;
use crate::launcher::daemon::{ChildId, Seat};
use crate::launcher::failure::Exit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Rank(Seat),
    /// A child daemon, or the remote shell that stands for it.
    Child(ChildId),
}

/// Signals go only to processes that are not yet reaped, whose numbers cannot have been reused.
#[derive(Debug)]
pub struct Processes {
    unreaped: HashMap<Pid, Role>,
    tethers: Vec<Tether>,
    /// Whether any process was left at the last reaping.
    any_left: bool,
}

impl Processes {
    /// From now on, a process that leaves its group or loses its parent is still within reach.
    pub fn new() -> io::Result<Self> {
        process::set_child_subreaper(Some(process::getpid()))?;
        Ok(Self { unreaped: HashMap::new(), tethers: Vec::new(), any_left: false })
    }

    pub fn add_tethered(&mut self, role: Role, (pid, tether): (Pid, Tether)) {
        self.tethers.push(tether);
        self.add(role, pid);
    }

    pub fn add(&mut self, role: Role, pid: Pid) {
        self.unreaped.insert(pid, role);
        self.any_left = true;
    }

    /// The next process that we started and that has ended.
    pub fn reap(&mut self) -> Option<(Role, Exit)> {
        loop {
            let ended = process::wait(WaitOptions::NOHANG);
            self.any_left = ended.is_ok();
            let (pid, status) = ended.ok()??;
            if let Some(role) = self.unreaped.remove(&pid) {
                return Some((role, ExitStatus::from_raw(status.as_raw()).into()));
            }
        }
    }

    pub fn any_left(&self) -> bool {
        self.any_left
    }

    /// Signals the group of each process whose role is `chosen`.
    pub fn signal(&self, signal: Signal, chosen: impl Fn(Role) -> bool) {
        for (&pid, _) in self.unreaped.iter().filter(|&(_, &role)| chosen(role)) {
            // It fails only for a process that has taken another user's identity.
            let _ = process::kill_process_group(pid, signal);
        }
    }

    /// Kills the ranks and the orphans. Their own children are orphans at the next reaping.
    pub fn kill_all_but_children(&self) {
        self.signal(Signal::KILL, |role| matches!(role, Role::Rank(_)));
        for orphan in own_children().filter(|pid| !self.unreaped.contains_key(pid)) {
            let _ = process::kill_process(orphan, Signal::KILL);
        }
    }

    pub fn has_children(&self) -> bool {
        self.unreaped.values().any(|role| matches!(role, Role::Child(_)))
    }
}

fn own_children() -> impl Iterator<Item = Pid> {
    let ours = format!("\nPPid:\t{}\n", std::process::id());
    fs::read_dir("/proc").into_iter().flatten().filter_map(move |entry| {
        let entry = entry.ok()?;
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = fs::read(entry.path().join("status")).ok()?;
        String::from_utf8_lossy(&status).contains(&ours).then_some(pid)
    })
}
