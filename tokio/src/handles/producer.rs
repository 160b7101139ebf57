use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::SystemTime;

use rocketmq_wire::client::send::{NotSent, Outgoing, Receipt, SendError};
use rocketmq_wire::machine::Refused;
use rocketmq_wire::message::{Message, RecallHandle};
use tokio::sync::oneshot;

use super::core::{enter, outcome};
use super::lines::Line;
use super::transaction::Beginning;
use super::{Check, Client, Transaction};
use crate::{Error, Result};

/// Sends messages. Any number of tasks can use it or its clones at once.
///
/// While the client is at its [caps](rocketmq_wire::client::send::Config::max_sends()), callers wait in turn. A future that is
/// dropped during that wait has done nothing. After it the send is *accepted*, and goes on whether or not anyone waits.
#[derive(Clone, Debug)]
pub struct Producer {
    client: Client,
}

impl Producer {
    pub(super) fn new(client: Client) -> Self {
        Self { client }
    }

    /// Sends a message or a batch, and gives its receipt. See its [`status`](Receipt::status) if it must be flushed or replicated.
    ///
    /// # Errors
    ///
    /// If no broker would take it, or none has within the timeout and the retries.
    pub async fn send(&self, outgoing: Outgoing<'_>) -> Result<Receipt> {
        self.enqueue(outgoing).await?.await
    }

    /// Like [`send`](Self::send), but returns once the send is accepted, so that one task can have many under way. With
    /// [`strict_order`](rocketmq_wire::client::send::Config::strict_order()) or a `linger`, those of one key are stored in order.
    ///
    /// # Errors
    ///
    /// If no broker would take it, or the client is shut down.
    pub async fn enqueue(&self, outgoing: Outgoing<'_>) -> Result<Sending> {
        let entered = self.client.core().submit(Line::Sends, |state| {
            let (client, now) = state.client();
            let id = client.send(now, SystemTime::now().into(), outgoing)?;
            Ok::<_, NotSent>(enter(&mut state.waiters.sends, id))
        });
        entered.await.map(Sending)
    }

    /// Stores a half message, which no consumer sees until it is committed. Do the local work only after this has succeeded.
    /// If the future is dropped, the message is rolled back.
    ///
    /// It needs [`Options::transactions`](crate::Options::transactions), and a task that answers [checks](Self::next_check).
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), and for a batch, a delay, or the default producer group.
    pub async fn begin(&self, outgoing: Outgoing<'_>) -> Result<Transaction> {
        let core = self.client.core();
        let entered = core.submit(Line::Sends, |state| {
            let (client, now) = state.client();
            let id = client.begin_transaction(now, SystemTime::now().into(), outgoing)?;
            Ok::<_, NotSent>(enter(&mut state.waiters.halves, id))
        });
        let mut beginning = Beginning { core, receiver: entered.await? };
        Ok(Transaction::new(core.clone(), outcome(&mut beginning.receiver).await?))
    }

    /// The next transaction that a broker asks about, or none once the client has stopped. It is from any process of the
    /// group, but never one whose [`Transaction`] is still held here.
    ///
    /// A task that loops on this holds a handle, so end it with [`Client::shutdown`].
    pub async fn next_check(&self) -> Option<Check> {
        let core = self.client.core();
        loop {
            let mut news = pin!(core.checks.notified());
            news.as_mut().enable();
            let (next, is_over) = core.state.look(|state| (state.waiters.checks.pop_front(), state.is_over));
            match next {
                Some((token, group, message)) => {
                    return Some(Check::new(core.clone(), token, group, message));
                }
                None if is_over => return None,
                None => news.await,
            }
        }
    }

    /// Sends a message, and gives the first [reply](crate::Delivery::reply) of a consumer. The send's timeout covers both.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), and if no reply comes in time. The message may still be consumed.
    #[doc(alias = "request")]
    pub async fn ask(&self, outgoing: Outgoing<'_>) -> Result<Message<'static>> {
        let entered = self.client.core().submit(Line::Asks, |state| {
            let (client, now) = state.client();
            let id = client.ask(now, SystemTime::now().into(), outgoing)?;
            Ok::<_, NotSent>(enter(&mut state.waiters.asks, id))
        });
        outcome(entered.await?).await
    }

    /// Withdraws a timer message by the [handle](Receipt::recall_handle) in its receipt.
    ///
    /// # Errors
    ///
    /// If it is due already, or its broker does not answer.
    pub async fn recall(&self, handle: &RecallHandle) -> Result {
        let entered = self.client.core().submit(Line::Requests, |state| {
            let (client, now) = state.client();
            let id = client.recall(now, handle)?;
            Ok::<_, Refused>(enter(&mut state.waiters.recalls, id))
        });
        outcome(entered.await?).await
    }

    /// The client that it sends through.
    pub fn client(&self) -> &Client {
        &self.client
    }
}

/// The outcome of an accepted send. Dropping it does not stop the send; a failure then goes to `tracing`.
#[derive(Debug)]
pub struct Sending(pub(super) oneshot::Receiver<Result<Receipt, SendError>>);

impl Future for Sending {
    type Output = Result<Receipt>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx).map(|outcome| Ok(outcome.map_err(|_| Error::Stopped)??))
    }
}
