//! Creating and deleting topics and groups.

use core::time::Duration;

use super::{Admin, AdminError, Caller, frame};
use crate::protocol::groups::{DeleteGroup, DeleteGroupHeader, GroupConfig, PutGroup};
use crate::protocol::names::retry_topic;
use crate::protocol::registration::{UnregisterTopic, UnregisterTopicHeader};
use crate::protocol::routes::TopicRouteData;
use crate::protocol::topics::{DeleteTopic, DeleteTopicHeader, PutTopic, PutTopicHeader};

const ROUTE_PAUSE: Duration = Duration::from_millis(100);
const ROUTE_LOOKUPS: u32 = 100;

impl<C: Caller> Admin<C> {
    /// Makes a topic with so many queues on each master of the cluster, or changes it to that. A name server has its route on
    /// return; clients that use the topic already, this one too, learn of a change at their next refresh.
    ///
    /// # Errors
    ///
    /// If a master is missing or refuses, or the route is not there in about 10 s.
    #[doc(alias = "updateTopic")]
    pub async fn create_topic(&self, topic: &str, queues: u16) -> Result<(), AdminError> {
        let topic = self.wire_name(topic);
        let (_, masters) = self.cluster().await?;
        let mut header = PutTopicHeader::new(&topic);
        header.read_queues = queues.into();
        header.write_queues = queues.into();
        let request = frame::<PutTopic>(&header, &())?;
        for (_, master) in &masters {
            self.ask::<PutTopic>(Some(master), request.clone()).await?;
        }

        let is_complete = |route: &TopicRouteData| {
            let has_queues = |name| {
                route.queues.iter().any(|it| it.broker_name == name && it.write_queues == queues.into())
            };
            masters.iter().all(|(name, _)| has_queues(name.as_str()))
        };
        for _ in 0..ROUTE_LOOKUPS {
            match self.route(&topic).await {
                Ok(route) if is_complete(&route) => return Ok(()),
                Ok(_) | Err(AdminError::NoSuchTopic(_)) => self.caller.pause(ROUTE_PAUSE).await,
                Err(error) => return Err(error),
            }
        }
        Err(AdminError::NotRouted(topic.into()))
    }

    /// Deletes a topic and its messages from the cluster's masters, and its route from every name server.
    ///
    /// # Errors
    ///
    /// If a master is missing, or a server refuses. A topic that does not exist is no error.
    pub async fn delete_topic(&self, topic: &str) -> Result<(), AdminError> {
        let topic = self.wire_name(topic);
        let (cluster, masters) = self.cluster().await?;
        let request = frame::<DeleteTopic>(&DeleteTopicHeader::new(&topic), &())?;
        for (_, master) in &masters {
            self.ask::<DeleteTopic>(Some(master), request.clone()).await?;
        }
        let mut header = UnregisterTopicHeader::new(&topic);
        header.cluster = Some(cluster.as_str().into());
        let request = frame::<UnregisterTopic>(&header, &())?;
        for server in &self.caller.name_servers() {
            self.ask::<UnregisterTopic>(Some(server), request.clone()).await?;
        }
        Ok(())
    }

    /// Makes a consumer group on each master of the cluster, or replaces its settings.
    ///
    /// # Errors
    ///
    /// If a master is missing or refuses.
    #[doc(alias = "updateSubGroup")]
    pub async fn create_group(&self, mut group: GroupConfig) -> Result<(), AdminError> {
        group.group = self.wire_name(&group.group).into();
        let request = frame::<PutGroup>(&(), &group)?;
        for (_, master) in self.cluster().await?.1 {
            self.ask::<PutGroup>(Some(&master), request.clone()).await?;
        }
        Ok(())
    }

    /// Deletes a consumer group, its offsets and its retry topic. Unlike `mqadmin` it keeps the dead letters.
    ///
    /// # Errors
    ///
    /// As [`delete_topic`](Self::delete_topic).
    #[doc(alias = "deleteSubGroup")]
    pub async fn delete_group(&self, group: &str) -> Result<(), AdminError> {
        let mut header = DeleteGroupHeader::new(self.wire_name(group));
        header.clean_offsets = true;
        header.remove_offsets = Some(true);
        let request = frame::<DeleteGroup>(&header, &())?;
        for (_, master) in self.cluster().await?.1 {
            self.ask::<DeleteGroup>(Some(&master), request.clone()).await?;
        }
        self.delete_topic(&retry_topic(group)).await
    }
}
