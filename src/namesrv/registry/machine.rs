//! The registry's inputs, each passed to the part that it concerns.
//!
//! Brokers and topics are in the [`Membership`], and live only in memory. Keys and values are in the [`KvWriter`], and
//! are saved by the caller. These hold:
//!
//! - A request that is not oneway gets one reply: at once, or for a change of the KV store when its save has ended.
//! - A request that is refused changes nothing.
//! - Brokers expire only after the input at hand is applied, so a heartbeat that comes with its deadline counts.

use super::config::Config;
use super::event::{Action, Event};
use super::kv_store::KvStore;
use super::kv_writer::{Change, KvWriter};
use super::membership::Membership;
use super::reply::{Refusal, Replier};
use super::requests::Handler;
use super::routes;
use crate::frame::Frame;
use crate::machine::{Clock, ConnId, Machine, Outbox, Step, Time};
use crate::protocol::Request;
use crate::protocol::kv::{DeleteKv, DeleteKvHeader, PutKv, PutKvHeader};
use crate::protocol::routes::{ClusterInfo, TopicRouteData};
use crate::settings::ConfigError;

/// The registry that brokers write and clients read.
///
/// Give it each request with the connection that it came over, and tell it when a connection ends. Besides its
/// actions it asks for [`Io::Close`](crate::machine::Io::Close) when a broker has expired.
#[doc(alias = "RouteInfoManager", alias = "DefaultRequestProcessor")]
#[derive(Debug)]
pub struct Registry {
    config: Config,
    clock: Clock,
    membership: Membership,
    kv: KvWriter,
    outbox: Outbox<Action, Event>,
}

impl Registry {
    /// Starts without brokers, and with a KV store that may be empty.
    ///
    /// # Errors
    ///
    /// If a period or cap is zero.
    pub fn new(config: Config, kv: KvStore, now: Time) -> Result<Self, ConfigError> {
        config.check()?;
        Ok(Self {
            config,
            clock: Clock::new(now),
            membership: Membership::default(),
            kv: KvWriter::new(kv),
            outbox: Outbox::default(),
        })
    }

    /// A request has come. Unless it is oneway, it gets exactly one [`Action::Reply`]: poll before you give many.
    pub fn handle_request(&mut self, now: Time, conn: ConnId, request: &Frame) {
        let now = self.clock.advance(now);
        match request.request_code() {
            // The frame is a reply, and a name server makes no requests.
            None => {}
            Some(PutKv::CODE | DeleteKv::CODE) => {
                if let Err(refusal) = self.change_kv(conn, request) {
                    self.reply(conn, request, Err(refusal));
                }
            }
            Some(code) => {
                let handler = Handler {
                    config: &self.config,
                    kv: self.kv.saved(),
                    membership: &mut self.membership,
                    outbox: &mut self.outbox,
                    now,
                    conn,
                    request,
                };
                let answer = handler.answer(code);
                self.reply(conn, request, answer);
            }
        }
        self.handle_timeout(now);
    }

    /// A connection has ended. The brokers that last registered over it are removed.
    pub fn handle_closed(&mut self, now: Time, conn: ConnId) {
        self.membership.remove_by_conn(conn, &mut self.outbox);
        self.handle_timeout(now);
    }

    /// An [`Action::Save`] has ended. Only now do the changes in it count and get their replies; after a failure
    /// they are refused with its cause.
    pub fn handle_saved(&mut self, now: Time, result: Result<(), &str>) {
        let requesters = match result {
            Ok(()) => self.kv.commit(),
            Err(_) => self.kv.roll_back(),
        };
        for requester in requesters {
            let answer = match result {
                Ok(()) => Replier::new(&self.config.format, &requester.request).success(&(), &()),
                Err(cause) => Err(Refusal::error(format_args!("the change could not be saved: {cause}"))),
            };
            self.reply(requester.conn, &requester.request, answer);
        }
        self.start_save();
        self.handle_timeout(now);
    }

    /// A topic's route, as a client in no zone gets it.
    #[doc(alias = "pickupTopicRouteData")]
    pub fn route(&self, topic: &str) -> Option<TopicRouteData> {
        routes::route(&self.config, self.membership.directory(), self.kv(), topic)
    }

    /// All brokers, by group and by cluster.
    pub fn cluster_info(&self) -> ClusterInfo {
        self.membership.directory().cluster_info()
    }

    /// The KV store, as it was last saved.
    pub fn kv(&self) -> &KvStore {
        self.kv.saved()
    }

    /// Queues a put or a delete. Its reply waits for the save.
    fn change_kv(&mut self, conn: ConnId, request: &Frame) -> Result<(), Refusal> {
        let change = if request.request_code() == Some(PutKv::CODE) {
            let PutKvHeader { namespace, key, value } = request.header()?;
            Change::new(&namespace, &key, Some(&value))
        } else {
            let DeleteKvHeader { namespace, key } = request.header()?;
            Change::new(&namespace, &key, None)
        };
        self.kv.queue(conn, request, change, self.config.max_kv_len)?;
        self.start_save();
        Ok(())
    }

    fn start_save(&mut self) {
        if let Some(snapshot) = self.kv.start_save() {
            self.outbox.act(Action::Save(snapshot));
        }
    }

    fn reply(&mut self, conn: ConnId, request: &Frame, answer: Result<Frame, Refusal>) {
        if request.flags().is_oneway() {
            return;
        }
        let reply = answer.or_else(|refusal| Replier::new(&self.config.format, request).refuse(refusal));
        // With a size limit too small even for a refusal, there is nothing to send.
        if let Ok(frame) = reply {
            self.outbox.act(Action::Reply { conn, frame });
        }
    }
}

impl Machine for Registry {
    type Action = Action;
    type Event = Event;

    fn poll(&mut self) -> Step<Action, Event> {
        self.outbox.poll(|| self.membership.next_expiry())
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        self.membership.expire(now, &mut self.outbox);
    }
}
