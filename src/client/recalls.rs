//! Recalling timer messages.
//!
//! A recall whose master is not known waits in `recalls` for the next news of its topic, which always comes: the topic
//! is being looked up, and dropping it or shutting down ends the wait too.

use super::purpose::Purpose;
use super::routes::NoRoute;
use super::{Client, Event, RequestError};
use crate::frame::Frame;
use crate::machine::{Refused, Time};
use crate::message::RecallHandle;
use crate::protocol::send::{RecallMessage, RecallMessageHeader};
use crate::protocol::{BrokerId, Call, Reply};
use crate::transport::{Failure, RequestId};

/// The name of one recall. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecallId(RequestId);

impl Client {
    /// Withdraws a timer message before it is due, by the [handle](super::send::Receipt::recall_handle) from its receipt.
    /// The outcome is an [`Event::Recalled`]. The topic is watched from now on.
    ///
    /// The broker must be 5.3.2 or later, and have `recallMessageEnable` set.
    ///
    /// # Errors
    ///
    /// If a cap has been reached, or the client is shut down.
    #[doc(alias = "recallMessage")]
    pub fn recall(&mut self, now: Time, handle: &RecallHandle) -> Result<RecallId, Refused> {
        let now = self.begin_work(now)?;
        Refused::at_cap(self.recalls.len(), self.sender.config().max_sends, "max_sends")?;
        self.mark_watched(&handle.topic);
        let id = RecallId(self.hub.pool_mut().new_id());
        if self.routes.brokers().master(&handle.broker_name).is_some() {
            self.routes.watch(now, &handle.topic)?;
            self.request_recall(id, handle)?;
        } else {
            self.routes.refresh(now, &handle.topic)?;
            self.recalls.push((id, handle.clone()));
        }
        Ok(id)
    }

    /// Goes on with the recalls that wait: all, or those of one topic, whose lookup may have failed.
    pub(super) fn resume_recalls(&mut self, topic: Option<&str>, failure: Option<&NoRoute>) {
        for (id, handle) in core::mem::take(&mut self.recalls) {
            if topic.is_some_and(|topic| handle.topic != topic) {
                self.recalls.push((id, handle));
            } else if let Err(refused) = self.request_recall(id, &handle) {
                let error = failure.map_or(refused.into(), |failure| RequestError::NoRoute(failure.clone()));
                self.hub.outbox.note(Event::Recalled { id, outcome: Err(error) });
            }
        }
    }

    fn request_recall(&mut self, id: RecallId, handle: &RecallHandle) -> Result<(), Refused> {
        let now = self.hub.begin(self.now())?;
        let master = self.routes.brokers().find(&handle.broker_name, Some(BrokerId::MASTER))?;
        let mut header = RecallMessageHeader::new(&handle.topic, alloc::format!("{handle}"));
        header.producer_group = Some((&self.producer_group).into());
        header.rpc.broker_name = Some((&handle.broker_name).into());
        let ticket =
            self.hub.pool_mut().request(now, master, Call::<RecallMessage>::new(&header), self.timeout)?;
        self.hub.purposes.insert(ticket.id(), Purpose::Recall(id, handle.clone().into()));
        Ok(())
    }

    pub(super) fn on_recalled(
        &mut self,
        id: RecallId,
        handle: &RecallHandle,
        answer: Result<Frame, Failure>,
    ) {
        if answer.is_err() {
            self.doubt(&handle.broker_name);
        }
        let now = self.now();
        let outcome = answer.map_err(RequestError::from).and_then(|reply| {
            let result = Reply::<RecallMessage>::read(&reply).map(drop);
            if let Some(tracer) = &mut self.tracer {
                tracer.recalled(now, &self.producer_group, handle, &reply, result.is_ok());
            }
            Ok(result?)
        });
        self.hub.outbox.note(Event::Recalled { id, outcome });
    }
}
