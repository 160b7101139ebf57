//! What a client remembers of transactions.
//!
//! `tokens` finds those that are `open` by their messages. Forgetting one is safe, since the broker then asks
//! about it as about any other. So at the cap the oldest token goes. Those with a request under way have other caps.

use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::format;

use super::TransactionToken;
use crate::address::Address;
use crate::basics::{Text, UnixMillis};
use crate::client::send::{Receipt, SendId};
use crate::client::trace::Subject;
use crate::machine::ConnId;
use crate::message::Properties;

/// What all copies of a half message have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    pub unique_id: Text,
    pub born_at: UnixMillis,
    /// An application may give two transactions one unique id, in one millisecond. This tells them apart.
    pub mark: Text,
}

/// A half message, by the names that brokers know.
#[derive(Clone, Debug)]
pub(super) struct Half {
    pub identity: Identity,
    pub group: Text,
    pub topic: Text,
    tags: Option<Text>,
    keys: Option<Text>,
}

impl Half {
    pub fn new(identity: Identity, group: Text, topic: Text, properties: &Properties<'_>) -> Self {
        Self {
            identity,
            group,
            topic,
            tags: properties.tags().map(Text::from),
            keys: properties.keys().map(Text::from),
        }
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject {
            group: &self.group,
            topic: &self.topic,
            unique_id: &self.identity.unique_id,
            tags: self.tags.as_deref(),
            keys: self.keys.as_deref(),
        }
    }
}

/// Where one copy of a half message is.
#[derive(Clone, Debug)]
pub(super) struct Place {
    /// The offsets mean nothing to another master of the same name.
    pub broker: Address,
    pub broker_name: Option<Text>,
    pub queue_offset: i64,
    pub commit_log_offset: i64,
    pub transaction_id: Option<Text>,
    pub is_from_check: bool,
}

impl Place {
    pub fn of_receipt(receipt: &Receipt, master: Option<(Text, Address)>) -> Option<Self> {
        let (broker_name, broker) = master?;
        let stored = receipt.stored()?;
        Some(Self {
            broker,
            broker_name: Some(broker_name),
            queue_offset: stored.queue_offset,
            commit_log_offset: stored.offset_ids().next()?.ok()?.offset,
            transaction_id: stored.transaction_id.as_deref().map(Text::from),
            is_from_check: false,
        })
    }
}

#[derive(Debug)]
struct Open {
    half: Half,
    /// The latest copy that has not been ended.
    place: Option<Place>,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// Its half message is on the way, and nobody has its token.
    Sending,
    /// The application has begun it, and has the token.
    Prepared,
    /// The application has the token from a check.
    Checked,
    /// The decision is on the way, on this connection.
    Ending(Option<ConnId>),
}

/// A half message that is on the way.
#[derive(Debug)]
pub(super) struct Sent {
    pub token: TransactionToken,
    /// Where its latest try has gone. It never has two open.
    pub master: Option<(Text, Address)>,
}

/// What to do about a check.
pub(super) enum Check {
    Ask(TransactionToken),
    /// A request for the transaction is under way.
    Wait,
    /// The broker that asks has confirmed the transaction's end, so this is a copy too many. Its rollback comes after
    /// that end in the broker's log, and so cannot outlive it in a crash.
    RollBack,
}

#[derive(Debug)]
pub(in crate::client) struct Transactions {
    cap: usize,
    last_token: TransactionToken,
    sends: BTreeMap<SendId, Sent>,
    open: BTreeMap<TransactionToken, Open>,
    /// Those of them whose tokens count.
    decidable: BTreeSet<TransactionToken>,
    /// How many of them are `Stage::Prepared`.
    prepared: usize,
    tokens: BTreeMap<Identity, TransactionToken>,
    /// Those whose end has been confirmed, with the connection that this came on.
    ended: BTreeMap<Identity, ConnId>,
    ended_order: VecDeque<Identity>,
}

impl Transactions {
    pub fn new(cap: usize, salt: u64) -> Self {
        Self {
            cap,
            last_token: TransactionToken { client: salt, number: 0 },
            sends: BTreeMap::new(),
            open: BTreeMap::new(),
            decidable: BTreeSet::new(),
            prepared: 0,
            tokens: BTreeMap::new(),
            ended: BTreeMap::new(),
            ended_order: VecDeque::new(),
        }
    }

    /// Whether the application has begun a transaction that it has neither ended nor left open.
    pub fn awaits_decision(&self) -> bool {
        self.prepared > 0
    }

    pub fn has_send(&self, id: SendId) -> bool {
        self.sends.contains_key(&id)
    }

    pub fn set_master(&mut self, id: SendId, name: &Text, address: &Address) {
        if let Some(sent) = self.sends.get_mut(&id) {
            sent.master = Some((name.clone(), address.clone()));
        }
    }

    /// The mark of the next transaction to begin.
    pub(super) fn next_mark(&self) -> Text {
        format!("{:x}-{}", self.last_token.client, self.last_token.number + 1).into()
    }

    pub(super) fn begin(&mut self, id: SendId, half: Half) {
        let token = self.insert(Open { half, place: None, stage: Stage::Sending });
        self.sends.insert(id, Sent { token, master: None });
    }

    pub(super) fn take_sent(&mut self, id: SendId) -> Option<Sent> {
        self.sends.remove(&id)
    }

    /// A half message is stored. Gives its latest place, which a check may have told of already.
    pub(super) fn set_stored(&mut self, token: TransactionToken, place: Place) -> Option<(Half, Place)> {
        let open = self.open.get_mut(&token)?;
        open.stage = Stage::Prepared;
        self.prepared += 1;
        let stored = (open.half.clone(), open.place.get_or_insert(place).clone());
        self.make_decidable(token);
        Some(stored)
    }

    pub(super) fn decidable(&self, token: TransactionToken) -> Option<(&Half, &Place)> {
        let open = self.open.get(&token).filter(|open| open.stage.is_decidable())?;
        Some((&open.half, open.place.as_ref()?))
    }

    pub(super) fn set_ending(&mut self, token: TransactionToken, conn: Option<ConnId>) {
        let Some(open) = self.open.get_mut(&token) else { return };
        self.prepared -= usize::from(open.stage == Stage::Prepared);
        self.decidable.remove(&token);
        open.stage = Stage::Ending(conn);
        open.place = None;
    }

    /// The broker has confirmed an end. Gives a copy that it has made meanwhile.
    pub(super) fn confirm(&mut self, token: TransactionToken) -> Option<(Half, Place)> {
        let Open { half, place, stage } = self.take(token)?;
        let Stage::Ending(Some(conn)) = stage else { return None };
        if self.ended.insert(half.identity.clone(), conn).is_none() {
            self.ended_order.push_back(half.identity.clone());
        }
        if self.ended_order.len() > self.cap
            && let Some(oldest) = self.ended_order.pop_front()
        {
            self.ended.remove(&oldest);
        }
        Some((half, place?))
    }

    /// A check has come: on this connection, if that is to the broker itself.
    pub(super) fn check(&mut self, half: Half, place: &Place, conn: Option<ConnId>) -> Check {
        let Some((&token, open)) =
            self.tokens.get(&half.identity).and_then(|it| Some((it, self.open.get_mut(it)?)))
        else {
            if conn.is_some() && self.ended.get(&half.identity).copied() == conn {
                return Check::RollBack;
            }
            let token = self.insert(Open { half, place: Some(place.clone()), stage: Stage::Checked });
            self.make_decidable(token);
            return Check::Ask(token);
        };
        // The answer to the decision will say nothing about a copy that another connection tells of.
        if !matches!(open.stage, Stage::Ending(on) if on != conn) {
            open.place = Some(place.clone());
        }
        if open.stage.is_decidable() { Check::Ask(token) } else { Check::Wait }
    }

    /// Ends a token that counts.
    pub(super) fn forget(&mut self, token: TransactionToken) {
        if self.decidable(token).is_some() {
            self.remove(token);
        }
    }

    pub(super) fn remove(&mut self, token: TransactionToken) {
        self.take(token);
    }

    fn make_decidable(&mut self, token: TransactionToken) {
        if self.decidable.len() >= self.cap
            && let Some(&oldest) = self.decidable.first()
        {
            self.remove(oldest);
        }
        self.decidable.insert(token);
    }

    fn insert(&mut self, open: Open) -> TransactionToken {
        self.last_token.number += 1;
        let token = self.last_token;
        self.tokens.insert(open.half.identity.clone(), token);
        self.open.insert(token, open);
        token
    }

    fn take(&mut self, token: TransactionToken) -> Option<Open> {
        let open = self.open.remove(&token)?;
        self.decidable.remove(&token);
        self.prepared -= usize::from(open.stage == Stage::Prepared);
        if self.tokens.get(&open.half.identity) == Some(&token) {
            self.tokens.remove(&open.half.identity);
        }
        Some(open)
    }
}

impl Stage {
    fn is_decidable(self) -> bool {
        matches!(self, Self::Prepared | Self::Checked)
    }
}
