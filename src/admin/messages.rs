//! Finding stored messages.

use alloc::vec::Vec;

use super::{Admin, AdminError, Caller, frame};
use crate::address::Address;
use crate::message::{OffsetId, Records, StoredMessage};
use crate::protocol::query::{QueryMessages, QueryMessagesHeader, ViewMessage, ViewMessageHeader};
use crate::protocol::routes::TopicRouteData;
use crate::protocol::{ReadError, Reply, Request};

/// The most that a broker gives by default.
const MAX_MATCHES: i32 = 64;

type Found = Result<Vec<StoredMessage<'static>>, AdminError>;

impl<C: Caller> Admin<C> {
    /// The messages of a topic that have this key, oldest first: the newest 64 of each broker. Read their bodies with
    /// [`plain_body`](StoredMessage::plain_body). A broker indexes a message a moment after it has stored it.
    ///
    /// # Errors
    ///
    /// If the topic does not exist, or a broker refuses.
    #[doc(alias = "queryMsgByKey")]
    pub async fn find_by_key(&self, topic: &str, key: &str) -> Found {
        let topic = self.wire_name(topic);
        let key = key.trim();
        let mut found = self.look_up(&self.route(&topic).await?, &topic, key).await?;
        found.retain(|message| message.properties.each_key().any(|own| own == key));
        Ok(found)
    }

    /// Like [`find_by_key`](Self::find_by_key), by a unique id or an offset id. A send that was repeated has several.
    ///
    /// # Errors
    ///
    /// As [`find_by_key`](Self::find_by_key).
    #[doc(alias = "queryMsgById", alias = "queryMsgByUniqueKey")]
    pub async fn find_by_id(&self, topic: &str, id: &str) -> Found {
        let topic = self.wire_name(topic);
        let id = id.trim();
        let route = self.route(&topic).await?;
        // The two kinds look alike, and a unique id names some other host. So only the topic's brokers are called.
        if let Ok(place) = id.parse::<OffsetId>()
            && let host = Address::from(place.host)
            && route
                .brokers
                .iter()
                .flat_map(|it| it.addresses.values())
                .any(|it| it.parse().as_ref() == Ok(&host))
        {
            let mut header = ViewMessageHeader::new(place.offset);
            header.topic = Some(topic.as_str().into());
            let request = frame::<ViewMessage>(&header, &())?;
            return self
                .ask_for::<ViewMessage, _>(Some(&host), request, |reply| read_messages(reply, &topic))
                .await;
        }
        // Ids that clients make are in upper case, and an application's own may be anything.
        let is_hex = [32, 56].contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let mut found = self.look_up(&route, &topic, id).await?;
        if found.is_empty() && is_hex && id != id.to_ascii_uppercase() {
            found = self.look_up(&route, &topic, &id.to_ascii_uppercase()).await?;
        }
        found
            .retain(|message| message.properties.unique_id().is_some_and(|own| own.eq_ignore_ascii_case(id)));
        Ok(found)
    }

    /// An index has only hashes, so this can give other messages too.
    async fn look_up(&self, route: &TopicRouteData, topic: &str, key: &str) -> Found {
        let mut header = QueryMessagesHeader::new(topic, key);
        header.max_messages = MAX_MATCHES;
        let request = frame::<QueryMessages>(&header, &())?;
        let mut found = Vec::new();
        for group in &route.brokers {
            // That is the master, or without one a slave.
            let Some(member) = group.addresses.values().next() else { continue };
            let member = member.parse()?;
            found.extend(
                self.ask_for::<QueryMessages, _>(Some(&member), request.clone(), |reply| {
                    read_messages(reply, topic)
                })
                .await?,
            );
        }
        found.sort_by_key(|message| (message.stored_at, message.store_host, message.commit_log_offset));
        found.dedup_by_key(|message| (message.store_host, message.commit_log_offset));
        Ok(found)
    }
}

fn read_messages<R: Request<ReplyBody = Records>>(
    reply: Reply<'_, R>,
    topic: &str,
) -> Result<Vec<StoredMessage<'static>>, ReadError> {
    let mut messages = Vec::new();
    for message in reply.body()?.iter() {
        let message = message.map_err(|error| ReadError::malformed(error.expected))?;
        if message.topic == topic {
            messages.push(message.into_owned());
        }
    }
    Ok(messages)
}
