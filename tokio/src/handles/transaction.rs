use std::fmt;
use std::sync::Arc;

use rocketmq_wire::Text;
use rocketmq_wire::client::send::{Receipt, SendError};
use rocketmq_wire::client::{self, NotEnded, Prepared, TransactionToken};
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::StoredMessage;
use tokio::sync::oneshot;

use super::core::{Core, State, enter, outcome};
use super::lines::Line;
use crate::Result;

type Decision = fn(&mut client::Client, Time, TransactionToken) -> Result<(), NotEnded>;

/// A half message that is stored. Dropping it decides nothing: the broker then [asks](crate::Producer::next_check).
#[must_use = "a transaction that is dropped stays open until the broker checks it"]
pub struct Transaction {
    core: Arc<Core>,
    prepared: Prepared,
}

impl Transaction {
    pub(super) fn new(core: Arc<Core>, prepared: Prepared) -> Self {
        Self { core, prepared }
    }

    /// That of the half message, with its unique id.
    pub fn receipt(&self) -> &Receipt {
        &self.prepared.receipt
    }

    /// Has the message delivered.
    ///
    /// # Errors
    ///
    /// If the broker has not confirmed it. Do not undo the local work: the decision has arrived, or a check will follow.
    pub async fn commit(self) -> Result {
        decide(&self.core, self.prepared.token, client::Client::commit).await
    }

    /// Has the message dropped.
    ///
    /// # Errors
    ///
    /// As [`commit`](Self::commit).
    pub async fn roll_back(self) -> Result {
        decide(&self.core, self.prepared.token, client::Client::roll_back).await
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let token = self.prepared.token;
        self.core.state.command(|state| {
            state.release(&self.prepared);
            // This does nothing after a decision.
            state.client().0.leave_open(token);
        });
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").field("receipt", self.receipt()).finish_non_exhaustive()
    }
}

/// A broker's question about a transaction that is still open. If it is dropped the broker asks again, by default 15 times.
pub struct Check {
    core: Arc<Core>,
    token: TransactionToken,
    group: Text,
    message: Box<StoredMessage<'static>>,
}

impl Check {
    pub(super) fn new(
        core: Arc<Core>,
        token: TransactionToken,
        group: Text,
        message: Box<StoredMessage<'static>>,
    ) -> Self {
        Self { core, token, group, message }
    }

    /// The half message, with its topic, its properties and its plain body.
    pub fn message(&self) -> &StoredMessage<'static> {
        &self.message
    }

    /// The producer group that it was begun in.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// For when the local work is done.
    ///
    /// # Errors
    ///
    /// As [`Transaction::commit`].
    pub async fn commit(self) -> Result {
        decide(&self.core, self.token, client::Client::commit).await
    }

    /// For when the local work can no longer be done. It may still be running in another process.
    ///
    /// # Errors
    ///
    /// As [`Transaction::commit`].
    pub async fn roll_back(self) -> Result {
        decide(&self.core, self.token, client::Client::roll_back).await
    }
}

impl fmt::Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check")
            .field("group", &self.group)
            .field("message", &self.message)
            .finish_non_exhaustive()
    }
}

async fn decide(core: &Core, token: TransactionToken, decision: Decision) -> Result {
    let entered = core.submit(Line::Requests, |state| {
        let (client, now) = state.client();
        decision(client, now, token)?;
        Ok::<_, NotEnded>(enter(&mut state.waiters.ends, token))
    });
    outcome(entered.await?).await
}

/// The wait for a half message to be stored. One that is given up has started no local work, and so is rolled back.
pub(super) struct Beginning<'a> {
    pub core: &'a Core,
    pub receiver: oneshot::Receiver<Result<Prepared, SendError>>,
}

impl Drop for Beginning<'_> {
    fn drop(&mut self) {
        // After this, an outcome is either here or stays with the task.
        self.receiver.close();
        if let Ok(Ok(prepared)) = self.receiver.try_recv() {
            self.core.state.command(|state| state.abandon(&prepared));
        }
    }
}

impl State {
    pub(super) fn hold(&mut self, prepared: &Prepared) {
        for id in prepared.receipt.unique_ids() {
            *self.waiters.in_progress.entry(id.clone()).or_default() += 1;
        }
    }

    fn release(&mut self, prepared: &Prepared) {
        for id in prepared.receipt.unique_ids() {
            if let Some(count @ 2..) = self.waiters.in_progress.remove(id) {
                self.waiters.in_progress.insert(id.clone(), count - 1);
            }
        }
    }

    pub(super) fn abandon(&mut self, prepared: &Prepared) {
        self.release(prepared);
        let token = prepared.token;
        let (client, now) = self.client();
        if client.roll_back(now, token).is_err() {
            client.leave_open(token);
        }
    }
}
