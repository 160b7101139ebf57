//! Answering each request that Java's name server answers.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::Display;

use super::kv::Change;
use super::{Action, Departure, Registry};
use crate::basics::{Text, excerpt};
use crate::code::ResponseCode;
use crate::frame::{EncodeError, Envelope, Frame, Header};
use crate::machine::ConnId;
use crate::protocol::kv::*;
use crate::protocol::registration::*;
use crate::protocol::routes::*;
use crate::protocol::{Body, BrokerId, Perm, Received, Request, TopicSysFlags};

/// A reply that says why a request has failed.
pub(super) struct Refusal(ResponseCode, String);

impl Refusal {
    pub fn error(remark: impl Display) -> Self {
        Self(ResponseCode::SYSTEM_ERROR, remark.to_string())
    }
}

impl<E: core::error::Error> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self::error(error)
    }
}

impl Registry {
    pub(super) fn serve(&mut self, conn: ConnId, request: &Frame) {
        let change = match request.request_code() {
            None => return,
            Some(PutKv::CODE) => request
                .header()
                .map(|PutKvHeader { namespace, key, value }| Change::new(&namespace, &key, Some(&value))),
            Some(DeleteKv::CODE) => {
                request.header().map(|DeleteKvHeader { namespace, key }| Change::new(&namespace, &key, None))
            }
            Some(_) => {
                let reply = self.answer(conn, request);
                return self.reply(conn, request, reply);
            }
        };
        if let Err(refusal) =
            change.map_err(Refusal::from).and_then(|change| self.change_kv(conn, request, change))
        {
            self.reply(conn, request, Err(refusal));
        }
    }

    pub(super) fn reply(&mut self, conn: ConnId, request: &Frame, reply: Result<Frame, Refusal>) {
        let refuse = |Refusal(code, remark)| self.envelope(request, code).remark(remark).to_frame(&(), &[]);
        if let (Ok(frame), false) = (reply.or_else(refuse), request.flags().is_oneway()) {
            self.outbox.act(Action::Reply { conn, frame });
        }
    }

    pub(super) fn success<'h>(
        &self,
        request: &Frame,
        header: &impl Header<'h>,
        body: &impl Body,
    ) -> Result<Frame, Refusal> {
        Ok(self.envelope(request, ResponseCode::SUCCESS).to_frame(header, &body.to_bytes()?)?)
    }

    fn envelope(&self, request: &Frame, code: ResponseCode) -> Envelope<'static> {
        Envelope {
            format: self.config.format.clone().encoding(request.encoding()),
            ..Envelope::reply(request, code)
        }
    }

    fn answer(&mut self, conn: ConnId, request: &Frame) -> Result<Frame, Refusal> {
        use TopicSysFlags as Flags;
        match crate::code::RequestCode(request.code()) {
            GetRoute::CODE => self.get_route(request),
            RegisterBroker::CODE => self.register_broker(conn, request),
            UnregisterBroker::CODE => {
                let UnregisterBrokerHeader { broker_name, address, .. } = request.header()?;
                self.remove(&broker_name.into(), &address, Departure::Unregistered);
                self.success(request, &(), &())
            }
            QueryDataVersion::CODE => {
                let query = Received::<QueryDataVersion>::read(request)?;
                let (key, version) =
                    ((Text::from(&query.header.cluster), Text::from(&query.header.address)), query.body()?);
                self.refresh(&key);
                let stored = self.version_of(&key);
                self.success(request, &QueryDataVersionReplyHeader::new(stored != Some(version)), &stored)
            }
            BrokerHeartbeat::CODE => {
                let BrokerHeartbeatHeader { cluster, address, .. } = request.header()?;
                self.refresh(&(cluster.into(), address.into()));
                self.success(request, &(), &())
            }
            GetBrokerGroup::CODE => {
                let GetBrokerGroupHeader { cluster, broker_name } = request.header()?;
                let addresses = self
                    .directory
                    .groups
                    .get(&*broker_name)
                    .map(|group| group.addresses())
                    .unwrap_or_default();
                self.success(
                    request,
                    &(),
                    &GetBrokerGroupReplyBody::new(BrokerGroup {
                        addresses,
                        ..BrokerGroup::new(cluster, broker_name)
                    }),
                )
            }
            RevokeWritePerm::CODE => {
                let count = self
                    .directory
                    .change_perm(&request.header::<RevokeWritePermHeader>()?.broker_name, |perm| {
                        perm.without(Perm::WRITE)
                    });
                self.success(request, &RevokeWritePermReplyHeader::new(count as i32), &())
            }
            GrantWritePerm::CODE => {
                let count = self
                    .directory
                    .change_perm(&request.header::<GrantWritePermHeader>()?.broker_name, |_| {
                        Perm::READ_WRITE
                    });
                self.success(request, &GrantWritePermReplyHeader::new(count as i32), &())
            }
            RegisterTopic::CODE => self.register_topic(request),
            UnregisterTopic::CODE => {
                let UnregisterTopicHeader { topic, cluster, .. } = request.header()?;
                self.directory.remove_topic(&topic, |group| {
                    cluster.as_ref().is_none_or(|cluster| cluster.is_empty() || group.is_in(cluster))
                });
                self.success(request, &(), &())
            }
            GetClusterInfo::CODE => self.success(request, &(), &self.directory.cluster_info()),
            GetTopics::CODE => self.list(request, self.directory.topics(|_| true)),
            GetUnitTopics::CODE => {
                self.list(request, self.directory.topics(|flags| flags.contains(Flags::UNIT)))
            }
            GetUnitSubscribedTopics::CODE => {
                self.list(request, self.directory.topics(|flags| flags.contains(Flags::UNIT_SUBSCRIBED)))
            }
            GetUnitSubscribedNonUnitTopics::CODE => self.list(
                request,
                self.directory
                    .topics(|flags| flags & (Flags::UNIT | Flags::UNIT_SUBSCRIBED) == Flags::UNIT_SUBSCRIBED),
            ),
            GetClusterTopics::CODE => {
                let GetClusterTopicsHeader { cluster } = request.header()?;
                let groups = self.directory.groups.values().filter(|group| group.is_in(&cluster));
                self.list(request, groups.flat_map(|group| group.topics.iter().cloned()).collect())
            }
            GetSystemTopics::CODE => {
                let ClusterInfo { brokers, clusters } = self.directory.cluster_info();
                let address = brokers.values().flat_map(|broker| broker.addresses.values()).next().cloned();
                self.success(
                    request,
                    &(),
                    &TopicList { address, topics: clusters.into_keys().chain(brokers.into_keys()).collect() },
                )
            }
            GetKv::CODE => {
                let GetKvHeader { namespace, key } = request.header()?;
                let missing = || not_found(format_args!("{} Key: {}", excerpt(&namespace), excerpt(&key)));
                self.success(
                    request,
                    &GetKvReplyHeader::new(self.kv().get(&namespace, &key).ok_or_else(missing)?),
                    &(),
                )
            }
            ListKv::CODE => {
                let ListKvHeader { namespace } = request.header()?;
                self.success(
                    request,
                    &(),
                    &self.kv_table(&namespace).ok_or_else(|| not_found(excerpt(&namespace)))?,
                )
            }
            code => Err(Refusal(
                ResponseCode::REQUEST_CODE_NOT_SUPPORTED,
                format!("request type {} not supported", code.0),
            )),
        }
    }

    fn list(&self, request: &Frame, topics: Vec<Text>) -> Result<Frame, Refusal> {
        self.success(request, &(), &TopicList { address: None, topics: topics.into_iter().collect() })
    }

    fn kv_table(&self, namespace: &str) -> Option<KvTable> {
        self.kv().namespace(namespace).map(|table| KvTable { table: table.clone() })
    }

    fn get_route(&self, request: &Frame) -> Result<Frame, Refusal> {
        let GetRouteHeader { topic, .. } = request.header()?;
        let Some(mut route) = self.route(&topic) else {
            let remark = format!("No topic route info in name server for the topic: {}", excerpt(&topic));
            return Err(Refusal(ResponseCode::TOPIC_NOT_EXIST, remark));
        };
        if request.field(ZONE_MODE).is_some_and(|mode| mode.eq_ignore_ascii_case("true"))
            && let Some(zone) = request.field(ZONE_NAME).filter(|zone| !zone.trim().is_empty())
        {
            keep_zone(&mut route, &zone);
        }
        let body = GetRoute::write_reply_body(request, &route);
        Ok(self.envelope(request, ResponseCode::SUCCESS).to_frame(&(), &body?)?)
    }

    fn register_broker(&mut self, conn: ConnId, request: &Frame) -> Result<Frame, Refusal> {
        let completed = with_ha_address(request)?;
        let registration = Received::<RegisterBroker>::read(completed.as_ref().unwrap_or(request))?;
        if !registration.header.vouches_for(request.body()) {
            return Err(Refusal::error("crc32 not match"));
        }
        let zone = request.field(ZONE_NAME).map(Text::from);
        let header = self.register(conn, &registration.header, zone, registration.body()?)?;
        self.success(request, &header, &self.kv_table(ORDER_TOPIC_NAMESPACE))
    }

    fn register_topic(&mut self, request: &Frame) -> Result<Frame, Refusal> {
        let registration = Received::<RegisterTopic>::read(request)?;
        let (topic, mut queues) = (
            Text::from(&registration.header.topic),
            <Option<TopicRouteData>>::read(request)?.unwrap_or_default().queues,
        );
        // Java stops at a group that it does not know, and then keeps what came before only for a known topic.
        let known =
            queues.iter().take_while(|entry| self.directory.groups.contains_key(&entry.broker_name)).count();
        queues.truncate(if known == queues.len() || self.directory.route(&topic).is_some() {
            known
        } else {
            0
        });
        Self::check_names([&topic].into_iter())?;
        self.check_routes(queues.iter().map(|entry| (&entry.broker_name, &topic)))?;
        queues.into_iter().for_each(|entry| self.directory.put(&topic, entry));
        self.success(request, &(), &())
    }
}

fn not_found(what: impl Display) -> Refusal {
    Refusal(ResponseCode::QUERY_NOT_FOUND, format!("No config item, Namespace: {what}"))
}

/// Java's brokers always send an HA address, so the header requires one, but Java's name server does without.
fn with_ha_address(request: &Frame) -> Result<Option<Frame>, EncodeError> {
    const KEY: &str = "haServerAddr";
    request
        .field(KEY)
        .is_none()
        .then(|| request.envelope::<()>().field(KEY, "").to_frame(&(), request.body()))
        .transpose()
}

/// Keeps the groups in the zone, and those without a master, which can only be read.
fn keep_zone(route: &mut TopicRouteData, zone: &str) {
    let zone = zone.to_lowercase();
    let is_kept = |broker: &BrokerData| {
        !broker.addresses.contains_key(&BrokerId::MASTER)
            || broker.zone.as_ref().is_some_and(|own| own.to_lowercase() == zone)
    };
    let dropped: Vec<_>;
    (route.brokers, dropped) = core::mem::take(&mut route.brokers).into_iter().partition(is_kept);
    let names: BTreeSet<Text> = dropped.iter().map(|broker| broker.broker_name.clone()).collect();
    route.queues.retain(|queues| !names.contains(&queues.broker_name));
    dropped
        .iter()
        .flat_map(|broker| broker.addresses.values())
        .for_each(|address| _ = route.filter_servers.remove(address));
}
