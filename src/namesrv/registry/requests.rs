//! Answering each request that Java's name server answers, except those that change the KV store.
//!
//! No state is kept here: a [`Handler`] borrows the registry's parts for one request.

use alloc::collections::BTreeMap;
use core::fmt::Display;

use super::config::Config;
use super::directory::{Directory, Group};
use super::event::{Action, Departure, Event};
use super::kv_store::KvStore;
use super::membership::Membership;
use super::registration::{BrokerKey, Registration};
use super::reply::{Refusal, Replier};
use super::routes;
use crate::basics::{Text, excerpt};
use crate::code::{RequestCode, ResponseCode};
use crate::frame::{EncodeError, Frame};
use crate::machine::{ConnId, Outbox, Time};
use crate::protocol::kv::*;
use crate::protocol::registration::*;
use crate::protocol::routes::*;
use crate::protocol::{Body, Perm, Received, Request, TopicSysFlags};

/// One request, with the parts of the registry that answering it may need.
pub(super) struct Handler<'a> {
    pub config: &'a Config,
    pub kv: &'a KvStore,
    pub membership: &'a mut Membership,
    /// For the events of brokers that come and go. The reply is returned, and follows them.
    pub outbox: &'a mut Outbox<Action, Event>,
    pub now: Time,
    pub conn: ConnId,
    pub request: &'a Frame,
}

type Answer = Result<Frame, Refusal>;

impl Handler<'_> {
    pub fn answer(mut self, code: RequestCode) -> Answer {
        use TopicSysFlags as Flags;
        match code {
            GetRoute::CODE => self.get_route(),
            RegisterBroker::CODE => self.register_broker(),
            UnregisterBroker::CODE => self.unregister_broker(),
            QueryDataVersion::CODE => self.query_data_version(),
            BrokerHeartbeat::CODE => self.broker_heartbeat(),
            GetBrokerGroup::CODE => self.get_broker_group(),
            RevokeWritePerm::CODE => self.revoke_write_perm(),
            GrantWritePerm::CODE => self.grant_write_perm(),
            RegisterTopic::CODE => self.register_topic(),
            UnregisterTopic::CODE => self.unregister_topic(),
            GetClusterInfo::CODE => self.reply().success(&(), &self.directory().cluster_info()),
            GetTopics::CODE => self.list_topics(|_| true),
            GetUnitTopics::CODE => self.list_topics(|flags| flags.contains(Flags::UNIT)),
            GetUnitSubscribedTopics::CODE => self.list_topics(|flags| flags.contains(Flags::UNIT_SUBSCRIBED)),
            GetUnitSubscribedNonUnitTopics::CODE => self
                .list_topics(|flags| flags.contains(Flags::UNIT_SUBSCRIBED) && !flags.contains(Flags::UNIT)),
            GetClusterTopics::CODE => self.get_cluster_topics(),
            GetSystemTopics::CODE => self.get_system_topics(),
            GetKv::CODE => self.get_kv(),
            ListKv::CODE => self.list_kv(),
            _ => Err(Refusal::new(
                ResponseCode::REQUEST_CODE_NOT_SUPPORTED,
                format_args!("request type {} not supported", code.0),
            )),
        }
    }

    fn get_route(&self) -> Answer {
        let GetRouteHeader { topic, .. } = self.request.header()?;
        let Some(mut route) = routes::route(self.config, self.directory(), self.kv, &topic) else {
            return Err(Refusal::new(
                ResponseCode::TOPIC_NOT_EXIST,
                format_args!("No topic route info in name server for the topic: {}", excerpt(&topic)),
            ));
        };
        if self.request.field(ZONE_MODE).is_some_and(|mode| mode.eq_ignore_ascii_case("true"))
            && let Some(zone) = self.request.field(ZONE_NAME)
            && !zone.trim().is_empty()
        {
            routes::keep_zone(&mut route, &zone);
        }
        let body = GetRoute::write_reply_body(self.request, &route)?;
        self.reply().success_with_bytes(&(), &body)
    }

    fn register_broker(&mut self) -> Answer {
        let completed = with_ha_address(self.request)?;
        let received = Received::<RegisterBroker>::read(completed.as_ref().unwrap_or(self.request))?;
        if !received.header.vouches_for(self.request.body()) {
            return Err(Refusal::error("crc32 not match"));
        }
        let zone = self.request.field(ZONE_NAME).map(Text::from);
        let registration = Registration::new(self.conn, &received.header, zone, received.body()?);
        let header = self.membership.register(self.now, self.config, registration, self.outbox)?;
        self.reply().success(&header, &self.kv_table(ORDER_TOPIC_NAMESPACE))
    }

    fn unregister_broker(&mut self) -> Answer {
        let UnregisterBrokerHeader { broker_name, address, .. } = self.request.header()?;
        self.membership.remove(&broker_name.into(), &address, Departure::Unregistered, self.outbox);
        self.reply().success(&(), &())
    }

    fn query_data_version(&mut self) -> Answer {
        let query = Received::<QueryDataVersion>::read(self.request)?;
        let version = query.body()?;
        let key = BrokerKey::new(&query.header.cluster, &query.header.address);
        // This request also serves as a heartbeat.
        self.membership.postpone_expiry(self.now, &key);
        let stored = self.membership.version_of(&key);
        self.reply().success(&QueryDataVersionReplyHeader::new(stored != Some(version)), &stored)
    }

    fn broker_heartbeat(&mut self) -> Answer {
        let BrokerHeartbeatHeader { cluster, address, .. } = self.request.header()?;
        self.membership.postpone_expiry(self.now, &BrokerKey::new(cluster, address));
        self.reply().success(&(), &())
    }

    fn get_broker_group(&self) -> Answer {
        let GetBrokerGroupHeader { cluster, broker_name } = self.request.header()?;
        let addresses =
            self.directory().groups.get(&*broker_name).map_or_else(BTreeMap::new, Group::addresses);
        let group = BrokerGroup { addresses, ..BrokerGroup::new(cluster, broker_name) };
        self.reply().success(&(), &GetBrokerGroupReplyBody::new(group))
    }

    fn revoke_write_perm(&mut self) -> Answer {
        let header: RevokeWritePermHeader<'_> = self.request.header()?;
        let count = self.membership.change_perm(&header.broker_name, |perm| perm.without(Perm::WRITE));
        self.reply().success(&RevokeWritePermReplyHeader::new(count as i32), &())
    }

    fn grant_write_perm(&mut self) -> Answer {
        let header: GrantWritePermHeader<'_> = self.request.header()?;
        let count = self.membership.change_perm(&header.broker_name, |_| Perm::READ_WRITE);
        self.reply().success(&GrantWritePermReplyHeader::new(count as i32), &())
    }

    fn register_topic(&mut self) -> Answer {
        let received = Received::<RegisterTopic>::read(self.request)?;
        let topic = Text::from(&received.header.topic);
        let route = <Option<TopicRouteData>>::read(self.request)?.unwrap_or_default();
        self.membership.put_topic(&topic, route.queues, self.config.max_routes)?;
        self.reply().success(&(), &())
    }

    fn unregister_topic(&mut self) -> Answer {
        let UnregisterTopicHeader { topic, cluster, .. } = self.request.header()?;
        let cluster = cluster.as_deref().filter(|cluster| !cluster.is_empty());
        self.membership.remove_topic(&topic, cluster);
        self.reply().success(&(), &())
    }

    fn list_topics(&self, is_wanted: fn(TopicSysFlags) -> bool) -> Answer {
        let topics = self.directory().topics(is_wanted).cloned().collect();
        self.reply().success(&(), &TopicList { address: None, topics })
    }

    fn get_cluster_topics(&self) -> Answer {
        let GetClusterTopicsHeader { cluster } = self.request.header()?;
        let groups = self.directory().groups.values().filter(|group| group.is_in(&cluster));
        let topics = groups.flat_map(Group::topics).cloned().collect();
        self.reply().success(&(), &TopicList { address: None, topics })
    }

    /// Every cluster and group has a topic of its own name. The address is of a broker to ask for the others.
    fn get_system_topics(&self) -> Answer {
        let ClusterInfo { brokers, clusters } = self.directory().cluster_info();
        let address = brokers.values().flat_map(|broker| broker.addresses.values()).next().cloned();
        let topics = clusters.into_keys().chain(brokers.into_keys()).collect();
        self.reply().success(&(), &TopicList { address, topics })
    }

    fn get_kv(&self) -> Answer {
        let GetKvHeader { namespace, key } = self.request.header()?;
        match self.kv.get(&namespace, &key) {
            Some(value) => self.reply().success(&GetKvReplyHeader::new(value), &()),
            None => Err(not_found(format_args!("{} Key: {}", excerpt(&namespace), excerpt(&key)))),
        }
    }

    fn list_kv(&self) -> Answer {
        let ListKvHeader { namespace } = self.request.header()?;
        match self.kv_table(&namespace) {
            Some(table) => self.reply().success(&(), &table),
            None => Err(not_found(excerpt(&namespace))),
        }
    }

    fn kv_table(&self, namespace: &str) -> Option<KvTable> {
        self.kv.namespace(namespace).map(|table| KvTable { table: table.clone() })
    }

    fn directory(&self) -> &Directory {
        self.membership.directory()
    }

    fn reply(&self) -> Replier<'_> {
        Replier::new(&self.config.format, self.request)
    }
}

fn not_found(what: impl Display) -> Refusal {
    Refusal::new(ResponseCode::QUERY_NOT_FOUND, format_args!("No config item, Namespace: {what}"))
}

/// A copy of a registration with an empty HA address, if it has none.
///
/// Java's brokers always send one, so the header requires it, but Java's name server does without.
fn with_ha_address(request: &Frame) -> Result<Option<Frame>, EncodeError> {
    const KEY: &str = "haServerAddr";
    if request.field(KEY).is_some() {
        return Ok(None);
    }
    let completed = request.envelope::<()>().field(KEY, "").to_frame(&(), request.body())?;
    Ok(Some(completed))
}
