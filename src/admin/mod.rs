//! The admin work that spans several requests: topics, groups, lag, resets, and finding messages.
//!
//! It is written as `async` functions over a [`Caller`], which makes the requests. They need no runtime: with a caller
//! that blocks, each is ready at its first poll. The crate `rocketmq-wire-tokio` has a caller.
//!
//! Brokers are asked one after the other, and the first failure ends the work. What was changed until then stays, and
//! each change can be repeated. A proxy serves none of this.

mod messages;
mod offsets;
mod topics;

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

pub use offsets::{Lag, ResetTo};

use crate::address::{Address, AddressError, AddressList};
use crate::basics::Text;
use crate::client::{RequestError, Target};
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::machine::Refused;
use crate::protocol::names::with_namespace;
use crate::protocol::routes::*;
use crate::protocol::{BrokerId, ReadError, Reply, Request};

/// What an [`Admin`] needs of a running client.
pub trait Caller: Sync {
    /// Makes a request, as by [`Client::request_frame`](crate::client::Client::request_frame), and gives its reply
    /// whatever the code.
    fn request(
        &self,
        to: Target<'_>,
        request: &Frame,
    ) -> impl Future<Output = Result<Frame, RequestError>> + Send;

    /// Lets so much time pass.
    fn pause(&self, period: Duration) -> impl Future<Output = ()> + Send;

    /// All the name servers.
    fn name_servers(&self) -> AddressList;

    /// The client's namespace of version 1, or an empty text.
    fn namespace(&self) -> Text;
}

/// Why admin work has failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AdminError {
    /// A request has failed.
    #[error("{}{error}", server.as_ref().map(|it| alloc::format!("at {it}: ")).unwrap_or_default())]
    #[non_exhaustive]
    Request {
        /// Who was asked, unless that was any name server.
        server: Option<Address>,
        /// What became of it.
        error: Box<RequestError>,
    },
    /// The name servers do not know the topic.
    #[error("the topic {0:?} does not exist")]
    NoSuchTopic(Text),
    /// A new topic is on its brokers, but the name servers have not heard of it from all.
    #[error("the topic {0:?} is created, but its route is not complete yet")]
    NotRouted(Text),
    /// No broker has an offset of the group.
    #[error("the group {0:?} has no offsets: it has never consumed, or does not exist")]
    NoOffsets(Text),
    /// The cluster that was named is not there, or none was named and there is not just one.
    #[error("name one of the clusters {0:?} with in_cluster")]
    WhichCluster(Vec<Text>),
    /// A group of brokers cannot be asked. Nothing has been changed.
    #[error("the brokers {0:?} have no master")]
    NoMaster(Text),
    /// A broker has registered something that is no address.
    #[error(transparent)]
    BadAddress(#[from] AddressError),
}

impl AdminError {
    /// The code of a server's refusal, if this is one.
    pub fn code(&self) -> Option<ResponseCode> {
        let Self::Request { error, .. } = self else { return None };
        let RequestError::Failed(error) = &**error else { return None };
        error.code()
    }
}

/// Does admin work through a [`Caller`]. Names are given without the namespace, and come back with it.
#[doc(alias = "DefaultMQAdminExt", alias = "mqadmin")]
#[derive(Clone, Debug)]
pub struct Admin<C> {
    caller: C,
    cluster: Option<Text>,
}

/// A group of brokers by its name, and its master.
type Master = (Text, Address);

impl<C: Caller> Admin<C> {
    /// For name servers that know one cluster.
    pub fn new(caller: C) -> Self {
        Self { caller, cluster: None }
    }

    /// Names the cluster in which topics and groups are created and deleted, and whose brokers are asked for a whole group's lag.
    #[must_use]
    pub fn in_cluster(self, cluster: impl Into<Text>) -> Self {
        Self { cluster: Some(cluster.into()), ..self }
    }

    /// Every cluster, with its brokers.
    ///
    /// # Errors
    ///
    /// If no name server answers.
    #[doc(alias = "clusterList")]
    pub async fn clusters(&self) -> Result<ClusterInfo, AdminError> {
        self.ask::<GetClusterInfo>(None, frame::<GetClusterInfo>(&(), &())?).await
    }

    /// Every topic that the name servers know, RocketMQ's own too.
    ///
    /// # Errors
    ///
    /// If no name server answers.
    #[doc(alias = "topicList")]
    pub async fn topics(&self) -> Result<BTreeSet<Text>, AdminError> {
        Ok(self.ask::<GetTopics>(None, frame::<GetTopics>(&(), &())?).await?.topics)
    }

    fn wire_name(&self, name: &str) -> String {
        with_namespace(&self.caller.namespace(), name).into_owned()
    }

    /// Gives the body of the reply. Without a server it asks any name server.
    async fn ask<R: Request>(
        &self,
        server: Option<&Address>,
        request: Frame,
    ) -> Result<R::ReplyBody, AdminError> {
        self.ask_for::<R, _>(server, request, |reply| reply.body()).await
    }

    async fn ask_for<R: Request, T>(
        &self,
        server: Option<&Address>,
        request: Frame,
        read: impl FnOnce(Reply<'_, R>) -> Result<T, ReadError>,
    ) -> Result<T, AdminError> {
        let outcome = self.caller.request(server.map_or(Target::NameServer, Target::Address), &request).await;
        let result = outcome.and_then(|reply| Ok(read(Reply::read(&reply)?)?));
        result.map_err(|error| AdminError::Request { server: server.cloned(), error: error.into() })
    }

    async fn route(&self, topic: &str) -> Result<TopicRouteData, AdminError> {
        let request = frame::<GetRoute>(&GetRouteHeader::new(topic), &())?;
        match self.ask::<GetRoute>(None, request).await {
            Err(error) if error.code() == Some(ResponseCode::TOPIC_NOT_EXIST) => {
                Err(AdminError::NoSuchTopic(topic.into()))
            }
            result => result,
        }
    }

    /// The cluster's name, and its masters.
    async fn cluster(&self) -> Result<(Text, Vec<Master>), AdminError> {
        let ClusterInfo { brokers, clusters, .. } = self.clusters().await?;
        let only = clusters.first_key_value().filter(|_| clusters.len() == 1);
        let chosen = self.cluster.as_ref().map_or(only, |name| clusters.get_key_value(name));
        let (name, members) =
            chosen.ok_or_else(|| AdminError::WhichCluster(clusters.keys().cloned().collect()))?;
        Ok((name.clone(), masters(members.iter().filter_map(|member| brokers.get(member)))?))
    }
}

fn frame<R: Request>(header: &R::Header<'_>, body: &R::Body) -> Result<Frame, AdminError> {
    R::to_frame(header, body)
        .map_err(|error| AdminError::Request { server: None, error: Box::new(Refused::from(error).into()) })
}

fn masters<'a>(groups: impl IntoIterator<Item = &'a BrokerData>) -> Result<Vec<Master>, AdminError> {
    let mut masters = Vec::new();
    for group in groups {
        let name = group.broker_name.clone();
        let Some(master) = group.address(BrokerId::MASTER)? else { return Err(AdminError::NoMaster(name)) };
        masters.push((name, master));
    }
    Ok(masters)
}
