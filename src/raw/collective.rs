//! Running a collective, and saying why one failed.

use weir_coll::{Execution, Fault};
use weir_pml::{Failure, Lane};

use super::{Buffers, Collective, Kind, Session};
use crate::runtime::{Awaited, Engine};
use crate::{ErrorKind, Result};

impl Session<'_> {
    /// Runs a collective to its end. Every rank of the communicator must, with the same values.
    #[inline(always)]
    pub fn collective(&mut self, collective: Collective, buffers: Buffers) -> Result<()> {
        self.peer(collective.root as usize)?;
        let number =
            self.comm.turns.begin().ok_or_else(|| ErrorKind::CollectiveInProgress.at(self.site))?;
        let mut execution = self.call.executions.pop().unwrap_or_default();
        execution.start(
            self.comm.group,
            (self.context(Lane::Collective), number),
            collective,
            buffers,
            self.site,
        );
        self.run(execution)
    }

    #[inline(never)]
    fn run(&mut self, mut execution: Box<Execution>) -> Result<()> {
        let waited = self.wait_while(|Engine { pml, router, .. }| {
            execution.advance(pml, router).map(Awaited::Request)
        });
        self.comm.turns.end();
        waited?;
        let result = execution
            .result()
            .map_err(|fault| self.explain_fault(fault, execution.collective()).at(self.site));
        self.call.executions.push(execution);
        result
    }

    #[cold]
    fn explain_fault(
        &self,
        fault: Fault,
        Collective { kind, root, block, element }: Collective,
    ) -> ErrorKind {
        let describe = |kind: Kind, root| {
            if kind.has_root() { format!("{kind} with root {root}") } else { kind.to_string() }
        };
        let (peer, ours, theirs) = match fault {
            Fault::PeerLost(peer) => return self.explain(Failure::PeerLost(peer)),
            Fault::OtherCall(peer, their_kind, their_root) => (
                peer,
                describe(kind, root),
                their_kind.map_or("another collective".into(), |kind| describe(kind, their_root)),
            ),
            Fault::OtherElement(peer, theirs) => (
                peer,
                format!("{kind} of {}", element.map_or(String::new(), |ours| ours.to_string())),
                format!("{kind} of {theirs}"),
            ),
            Fault::OtherTurn(peer) => {
                (peer, describe(kind, root), format!("an earlier or later {kind}"))
            }
            Fault::OtherLength(peer) => {
                (peer, format!("{kind} of {block} bytes"), format!("{kind} of another length"))
            }
        };
        ErrorKind::CollectiveMismatch { rank: self.rank_of(peer), ours, theirs }
    }
}
