//! Making the sender's tries as requests, and watching their brokers for signs of life.
//!
//! The sender hears of the end of each try once: from its request's outcome, or from [`Client::withdraw`], which
//! first has that outcome ignored.

use super::Client;
use super::probes::{Finding, Master};
use super::purpose::Purpose;
use super::send::{Attempt, Cause, Kind, TryId};
use crate::address::Address;
use crate::frame::Frame;
use crate::machine::{Refused, Time};
use crate::protocol::offsets::{GetMaxOffset, GetMaxOffsetHeader};
use crate::protocol::send::{SendBatch, SendHeader, SendMessage, SendReplyMessage};
use crate::protocol::{BrokerId, Call, Request};
use crate::transport::{CloseReason, Failure, FailureKind, RequestId, Ticket};

impl Client {
    pub(super) fn make_try(&mut self, attempt: Attempt) {
        let id = attempt.try_id;
        let now = self.now();
        if !self.hub.is_running() {
            self.sender.handle_try(now, id, Err(Cause::Cancelled));
        } else if let Err(refused) = self.start_try(attempt) {
            self.sender.handle_try(now, id, Err(refused.into()));
        }
    }

    fn start_try(&mut self, attempt: Attempt) -> Result<(), Refused> {
        let to = self.master_for(&attempt)?;
        let request = if attempt.is_batch() {
            self.submit_try::<SendBatch>(&to, &attempt)?
        } else if attempt.kind() == Kind::Reply {
            self.submit_try::<SendReplyMessage>(&to, &attempt)?
        } else {
            self.submit_try::<SendMessage>(&to, &attempt)?
        };
        self.hub.purposes.insert(request, Purpose::Try(attempt.try_id));
        self.sender.set_request(attempt.try_id, request);
        if attempt.kind() == Kind::Half {
            self.transactions.set_master(attempt.id, &attempt.broker, &to);
        }
        if !attempt.oneway {
            self.probes.watch(self.now(), request, to, attempt);
        }
        Ok(())
    }

    fn master_for(&self, attempt: &Attempt) -> Result<Address, Refused> {
        let refused = match self.routes.brokers().find(&attempt.broker, Some(BrokerId::MASTER)) {
            Ok(address) => return Ok(address.clone()),
            Err(refused) => refused,
        };
        // A later answer for another topic may have come from a name server that lacks this master.
        if let Some(route) = self.routes.route(&attempt.header().topic)
            && let Some(group) = route.data().broker(&attempt.broker)
            && let Ok(Some(address)) = group.address(BrokerId::MASTER)
        {
            return Ok(address);
        }
        Err(refused)
    }

    fn submit_try<R>(&mut self, to: &Address, attempt: &Attempt) -> Result<RequestId, Refused>
    where
        R: for<'a> Request<Header<'a> = SendHeader<'a>>,
    {
        let now = self.now();
        let header = attempt.header();
        let call = Call::<R>::with_raw_body(&header, attempt.body());
        let pool = self.hub.pool_mut();
        if attempt.oneway {
            pool.oneway(now, to, call, attempt.deadline - now)
        } else {
            pool.request(now, to, call, attempt.send_deadline - now).map(Ticket::id)
        }
    }

    /// A try has ended. A oneway one has no reply.
    #[inline]
    pub(super) fn on_try(&mut self, id: TryId, outcome: Result<Option<Frame>, Failure>) {
        self.sender.handle_try(self.now(), id, outcome.map_err(Cause::NoReply));
    }

    /// Ends the tries that still wait for a connection to a broker that has left the routes.
    pub(super) fn withdraw_tries_to(&mut self, address: &Address) {
        for (request, id) in self.probes.tries_to(address) {
            if self.hub.pool().is_unsent(request) {
                let kind = FailureKind::Closed(CloseReason::Replaced);
                self.withdraw(request, id, Failure::new(address.clone(), kind, false));
            }
        }
    }

    /// Ends a try that has not left this host. It can then be made elsewhere without a second copy.
    fn withdraw(&mut self, request: RequestId, id: TryId, failure: Failure) {
        debug_assert!(self.hub.pool().is_unsent(request));
        let now = self.now();
        self.hub.purposes.insert(request, Purpose::Ignored);
        self.probes.unwatch(now, request, false);
        self.hub.lookup.cancel(now, request);
        self.on_try(id, Err(failure));
    }

    /// Looks at the tries whose checks are due.
    pub(super) fn check_tries(&mut self, now: Time) {
        while let Some(finding) = self.next_finding(now) {
            match finding {
                Finding::Probe(to, attempt) => self.probe(to, &attempt),
                Finding::Silent { request, id, to } if self.hub.pool().is_unsent(request) => {
                    self.withdraw(request, id, Failure::new(to, FailureKind::TimedOut, false));
                }
                Finding::Silent { id, .. } => self.sender.handle_silence(now, id),
            }
        }
    }

    fn next_finding(&mut self, now: Time) -> Option<Finding> {
        self.probes.check(now, |request, to| {
            let (read_at, drained_at) = self.hub.pool().progress(request)?;
            // What a proxy sends may come from any of its brokers.
            if self.routes.brokers().is_shared(to) { drained_at } else { drained_at.max(Some(read_at)) }
        })
    }

    /// Asks where the try's queue ends. A broker answers that from memory and on other threads than a send, and a
    /// proxy passes it on. Any answer will do.
    fn probe(&mut self, to: Address, attempt: &Attempt) {
        let now = self.now();
        let send = attempt.header();
        let mut header = GetMaxOffsetHeader::new(send.topic, send.queue_id);
        header.rpc.broker_name = send.broker_name;
        let asked = self.hub.pool_mut().request(now, &to, Call::<GetMaxOffset>::new(&header), self.timeout);
        let master: Master = (attempt.broker.clone(), to);
        match asked {
            Ok(ticket) => {
                self.hub.purposes.insert(ticket.id(), Purpose::Probe(master));
            }
            // A cap that keeps the probe back would keep back a second try too, and says nothing of the broker.
            Err(_) => self.probes.heard_from(now, &master),
        }
    }
}
