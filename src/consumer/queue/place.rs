//! Where a broker has a popped message, by its handle.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::time::Duration;

use crate::basics::Text;
use crate::client::Target;
use crate::consumer::context::{Context, StrayPop, millis};
use crate::consumer::error::TaskError;
use crate::frame::Frame;
use crate::message::StoredMessage;
use crate::protocol::pop::{
    ChangeInvisibleTime, ChangeInvisibleTimeHeader, HandleParts, Pop, PopHandle, PopTextError,
};
use crate::protocol::{Call, Reply};

/// How long a message stays hidden that is given back unconsumed.
pub(super) const GIVE_BACK_DELAY: Duration = Duration::from_secs(1);

pub(super) struct Place<'a> {
    pub handle: &'a PopHandle<'a>,
    /// The topic that was asked for, or the group's retry topic for it.
    pub topic: Text,
    pub parts: HandleParts<'a>,
    pub offset: i64,
}

impl<'a> Place<'a> {
    /// `topic` is the one that was asked for, and `offset` the one in the record.
    pub fn new(
        handle: &'a PopHandle<'a>,
        group: &str,
        topic: &str,
        offset: i64,
    ) -> Result<Self, PopTextError> {
        let parts = handle.parse()?;
        let topic = parts.retry.topic(topic, group);
        let topic = topic.ok_or_else(|| PopTextError::new(handle.as_str(), "a known kind of retry topic"))?;
        Ok(Self { handle, topic, offset: parts.offset.unwrap_or(offset), parts })
    }

    pub fn change_header(self, group: &'a str, invisible: Duration) -> ChangeInvisibleTimeHeader<'a> {
        let topic = Cow::Owned(self.topic.into());
        let handle = self.handle.clone();
        ChangeInvisibleTimeHeader::new(
            group,
            topic,
            self.parts.queue_id,
            self.offset,
            handle,
            millis(invisible),
        )
    }
}

impl StrayPop {
    /// Gives back the messages of its reply. Any that this fails for come again after their invisible time.
    pub fn give_back(&self, cx: &mut Context, reply: &Frame) -> Result<(), TaskError> {
        let messages = Vec::from_iter(StoredMessage::read_all(reply.body()).flatten());
        let handles = Reply::<Pop>::read(reply)?.header.handles(&self.broker, &messages)?;
        for (message, handle) in messages.iter().zip(&handles) {
            let place = Place::new(handle, &self.group, &self.topic, message.queue_offset)?;
            let mut header = place.change_header(&self.group, GIVE_BACK_DELAY);
            header.suspend = true;
            cx.request_and_forget(Target::Master(&self.broker), Call::<ChangeInvisibleTime>::new(&header));
        }
        Ok(())
    }
}
