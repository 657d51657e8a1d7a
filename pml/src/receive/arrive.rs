//! What the receiver does with each frame. Nothing here waits, writes or needs room.

use weir_btl::{Next, Peer};

use super::reserve::Recall;
use super::{Reading, Receiver, Source, State};
use crate::agenda::Agenda;
use crate::credit::{Credits, EAGER_MAX};
use crate::envelope::{Envelope, Pattern};
use crate::list::Id;
use crate::wire::{Forward, Reply, Violation, require};

impl Receiver {
    /// Takes a frame whose body is `body_len` long and starts with `first`.
    pub fn handle(
        &mut self,
        agenda: &mut Agenda,
        peer: Peer,
        frame: Forward,
        body_len: usize,
        first: &[u8],
    ) -> Result<Next, Violation> {
        let source = self.sources.get_or_insert_with(peer, Source::default);
        require(!source.lost)?;
        match frame {
            Forward::Eager(envelope) => return self.on_eager(agenda, envelope, first),
            Forward::Data { receive } => return self.on_data(peer, receive, body_len, first),
            Forward::Request { envelope, send } => self.on_request(agenda, envelope, send)?,
            Forward::Holding { lane, granted, need } => {
                // Otherwise more credit is on its way, and the sender will speak again if it must.
                if granted == source.flows[lane as usize].window.granted() {
                    self.reserves[lane as usize].begin_spell(
                        &mut self.sources,
                        agenda,
                        peer,
                        need,
                    )?;
                    // A probe that is waiting must now ask.
                    self.completions += 1;
                }
            }
            Forward::Flowing { lane } => {
                self.reserves[lane as usize].end_spell(&mut source.flows[lane as usize]);
                agenda.add(peer);
            }
            Forward::Return { lane, amount } => {
                let (reserve, flow) =
                    (&mut self.reserves[lane as usize], &mut source.flows[lane as usize]);
                require(std::mem::take(&mut flow.recall) == Recall::Sent)?;
                reserve.take_back(flow, amount)?;
                reserve.serve_waiting(&mut self.sources, agenda);
                agenda.add(peer);
            }
            Forward::NoAnswer { lane, round, turn } => {
                if let Some(inquiry) = source.flows[lane as usize]
                    .inquiry
                    .as_mut()
                    .filter(|inquiry| inquiry.round == round)
                {
                    inquiry.answered(turn)?;
                    agenda.add(peer);
                }
            }
            Forward::Answer { envelope, send, reply } => {
                self.on_mention(agenda, envelope, send, Some(reply), (body_len, first))?
            }
            Forward::Announce { envelope, send } => {
                self.on_mention(agenda, envelope, send, None, (body_len, first))?
            }
        }
        Ok(Next::Continue)
    }

    /// Whether a new receive would get the next push that it accepts, and nothing else is afoot.
    #[inline(always)]
    pub fn is_first_in_line(&self, pattern: Pattern) -> bool {
        let lane = pattern.lane();
        self.posted[lane as usize].is_empty()
            && self.store.is_empty(lane)
            && !self.reserves[lane as usize].has_holders()
            && self.probes.is_empty()
    }

    /// Accounts for a push that goes straight to such a receive. `false` if it breaks the rules.
    #[inline(always)]
    pub fn pass_through(&mut self, agenda: &mut Agenda, envelope: &Envelope) -> bool {
        let cost = Credits::for_eager(envelope.len as usize);
        let Some(source) = self.sources.get_mut(envelope.peer) else { return false };
        let is_paid_for = source.flows[envelope.context.lane() as usize].window.spend(cost).is_ok();
        if is_paid_for {
            source.free(agenda, envelope, cost);
        }
        is_paid_for
    }

    /// Charges a push to its window, and takes the receive that it matches, if there is one.
    #[inline(always)]
    fn match_push(
        &mut self,
        agenda: &mut Agenda,
        envelope: &Envelope,
        cost: Credits,
    ) -> Result<Option<Id>, Violation> {
        let lane = envelope.context.lane() as usize;
        if !self.probes.is_empty() {
            self.forget_sightings_of(&{ *envelope });
        }
        let source = self.sources.get_mut(envelope.peer).ok_or(Violation)?;
        source.flows[lane].window.spend(cost)?;
        let Some(receive) = self.posted[lane].first_receive(&mut self.receives, envelope.pattern())
        else {
            return Ok(None);
        };
        self.posted[lane].remove(&mut self.receives, receive);
        self.receives[receive]
            .match_with(envelope, self.store.take_number(envelope.context.lane()));
        source.free(agenda, envelope, cost);
        Ok(Some(receive))
    }

    #[inline(always)]
    pub fn on_eager(
        &mut self,
        agenda: &mut Agenda,
        envelope: Envelope,
        first: &[u8],
    ) -> Result<Next, Violation> {
        let len = envelope.len as usize;
        require(len <= EAGER_MAX)?;
        let reading = match self.match_push(agenda, &envelope, Credits::for_eager(len))? {
            Some(receive) if first.len() == len => {
                let incoming = &mut self.receives[receive].value;
                incoming.buffer.write(0, first);
                incoming.state = State::Done;
                self.completions += 1;
                let posted = &self.posted[envelope.context.lane() as usize];
                let is_next_awaited = posted.is_oldest_for(&self.receives, envelope.peer);
                return Ok(if is_next_awaited { Next::Continue } else { Next::Pause });
            }
            Some(receive) => {
                self.receives[receive].value.state = State::Filling { filled: 0, wanted: len };
                Reading::IntoReceive { receive, left: len }
            }
            None => {
                // A probe may be waiting for it.
                self.completions += 1;
                Reading::IntoStore { message: self.store.insert(envelope, None), left: len }
            }
        };
        self.begin_reading(envelope.peer, reading, first)
    }

    fn on_request(
        &mut self,
        agenda: &mut Agenda,
        envelope: Envelope,
        send: Id,
    ) -> Result<(), Violation> {
        if let Some(receive) = self.match_push(agenda, &envelope, Credits::ENVELOPE)? {
            self.sources.get_mut(envelope.peer).ok_or(Violation)?.owe_claim(
                &mut self.receives,
                agenda,
                receive,
                send,
                &[],
            );
        } else {
            self.store.insert(envelope, Some(send));
            self.completions += 1;
        }
        Ok(())
    }

    fn on_data(
        &mut self,
        peer: Peer,
        receive: Id,
        len: usize,
        first: &[u8],
    ) -> Result<Next, Violation> {
        let node = self
            .receives
            .get(receive)
            .filter(|node| node.pattern.source() == Some(peer))
            .ok_or(Violation)?;
        require(
            matches!(node.value.state, State::Filling { filled, wanted } if len <= wanted - filled),
        )?;
        self.begin_reading(peer, Reading::IntoReceive { receive, left: len }, first)
    }

    /// The sender has told us of a held message, in `reply` to an ask or because it is new.
    fn on_mention(
        &mut self,
        agenda: &mut Agenda,
        envelope: Envelope,
        send: Id,
        reply: Option<Reply>,
        (body_len, data): (usize, &[u8]),
    ) -> Result<(), Violation> {
        require(data.len() == body_len && (data.is_empty() || data.len() as u64 == envelope.len))?;
        let (peer, lane) = (envelope.peer, envelope.context.lane() as usize);
        let source = self.sources.get_mut(peer).ok_or(Violation)?;
        let Some(inquiry) = &mut source.flows[lane].inquiry else { return Ok(()) };
        match reply {
            Some(reply) if reply.round != inquiry.round => return Ok(()),
            Some(reply) => inquiry.answered(reply.turn)?,
            None => {}
        }
        // An offer is the oldest that is left with its tag, so it also serves a receive that was not
        // the one asked for. Otherwise all holders would race for each any-source receive in vain.
        let offer = reply.filter(|reply| !reply.peek);
        let is_oldest_for =
            |it: Pattern| offer.is_some_and(|offer| offer.any_tag || !it.takes_any_tag());
        // Any other receive that is not cleared may yet be answered with an older message, and so
        // may all that follow it. They will find this one when they ask.
        while let Some(entry) =
            self.posted[lane].first_entry(&mut self.receives, envelope.pattern())
            && let node = &self.receives[entry]
            && (inquiry.has_cleared(node.number) || is_oldest_for(node.pattern))
        {
            self.posted[lane].remove(&mut self.receives, entry);
            if self.receives[entry].value.state == State::Watching {
                let pattern = self.receives.remove(entry).pattern;
                if let Some(watch) = self.probes.sight(pattern, envelope, send, inquiry.began) {
                    self.posted[lane].remove(&mut self.receives, watch);
                    self.receives.remove(watch);
                }
                self.completions += 1;
                continue;
            }
            if reply.is_none() {
                inquiry.matched_out_of_turn();
            }
            self.receives[entry]
                .match_with(&envelope, self.store.take_number(envelope.context.lane()));
            source.owe_claim(&mut self.receives, agenda, entry, send, data);
            self.forget_sightings_of(&envelope);
            return Ok(());
        }
        if offer.is_some() {
            // The receive has gone, but the sender thinks that this message is spoken for.
            inquiry.restart();
        }
        if reply.is_some() {
            agenda.add(peer);
        }
        Ok(())
    }

    fn begin_reading(
        &mut self,
        peer: Peer,
        reading: Reading,
        first: &[u8],
    ) -> Result<Next, Violation> {
        self.sources.get_mut(peer).ok_or(Violation)?.reading = reading;
        Ok(self.on_piece(peer, first))
    }

    pub fn on_piece(&mut self, peer: Peer, piece: &[u8]) -> Next {
        match self.sources.get(peer).map(|source| source.reading) {
            Some(Reading::IntoStore { message, .. }) => self.store.append(message, piece),
            Some(Reading::IntoReceive { receive, .. }) => {
                let incoming = &mut self.receives[receive].value;
                if let State::Filling { filled, .. } = incoming.state {
                    incoming.buffer.write(filled, piece);
                }
            }
            // The peer has been given up for lost.
            Some(Reading::Nothing) | None => {}
        }
        self.on_landed(peer, piece.len())
    }

    pub fn landing(&mut self, peer: Peer) -> Option<&mut [u8]> {
        let Reading::IntoReceive { receive, left } = self.sources.get(peer)?.reading else {
            return None;
        };
        let incoming = &mut self.receives[receive].value;
        let State::Filling { filled, .. } = incoming.state else { return None };
        incoming.buffer.landing(filled, left)
    }

    /// The next `len` bytes of the frame under way are where they belong.
    pub fn on_landed(&mut self, peer: Peer, len: usize) -> Next {
        let Some(Source { reading, .. }) = self.sources.get_mut(peer) else {
            return Next::Continue;
        };
        let mut next = Next::Continue;
        if let Reading::IntoReceive { receive, .. } = *reading
            && let state = &mut self.receives[receive].value.state
            && let State::Filling { filled, wanted } = state
        {
            *filled += len;
            if filled == wanted {
                *state = State::Done;
                self.completions += 1;
                next = Next::Pause;
            }
        }
        if let Reading::IntoStore { left, .. } | Reading::IntoReceive { left, .. } = reading {
            *left -= len;
            if *left == 0 {
                *reading = Reading::Nothing;
            }
        }
        next
    }
}
