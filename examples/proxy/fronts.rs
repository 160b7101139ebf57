//! The ports that stand in front of brokers, and when they close. Closing one leaves its clients connected.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rocketmq_wire::Text;
use rocketmq_wire::address::Address;
use rocketmq_wire::protocol::BrokerId;
use tokio::task::{self, AbortHandle};

use crate::{Proxy, Server, bind, serve};

/// A broker that moves keeps the ports of its latest few addresses, for clients whose routes are older.
const MAX_ADDRESSES_PER_BROKER: usize = 4;

/// A broker's name, and its id among those of that name.
pub type Broker = (Text, BrokerId);

pub struct Fronts {
    /// The proxy's own address, with the port 0.
    any_port: SocketAddr,
    pub max_len: usize,
    by_address: BTreeMap<Address, Front>,
}

struct Front {
    local: SocketAddr,
    server: Rc<Server>,
    /// The broker that last had this address, if a reply has said.
    broker: Option<Broker>,
    /// When a reply last named it, or it was last seen to have clients.
    last_used: Instant,
    /// The task that owns the listener.
    task: AbortHandle,
}

impl Fronts {
    pub fn new(mut listen: SocketAddr, max_len: usize) -> Self {
        listen.set_port(0);
        Self { any_port: listen, max_len, by_address: BTreeMap::new() }
    }

    /// Where the proxy listens for an address. It starts to if the address is new.
    pub fn open(
        &mut self,
        proxy: &Rc<Proxy>,
        address: Address,
        broker: Option<Broker>,
    ) -> io::Result<SocketAddr> {
        if let Some(front) = self.by_address.get_mut(&address) {
            front.last_used = Instant::now();
            if broker.is_some() {
                front.broker = broker;
            }
            return Ok(front.local);
        }
        if broker.is_some() {
            self.make_room(MAX_ADDRESSES_PER_BROKER, |front| front.broker == broker);
        }
        self.make_room(self.max_len, |_| true);

        let listener = bind(self.any_port)?;
        let local = listener.local_addr()?;
        let server = Server::new(address.clone());
        let task = task::spawn_local(serve(proxy.clone(), listener, server.clone())).abort_handle();
        self.by_address.insert(address, Front { local, server, broker, last_used: Instant::now(), task });
        Ok(local)
    }

    pub fn close_unused(&mut self, for_how_long: Duration) {
        for front in self.by_address.values_mut() {
            if front.has_clients() {
                front.last_used = Instant::now();
            }
        }
        self.by_address.retain(|_, front| front.last_used.elapsed() < for_how_long);
    }

    /// Closes the least recently used of the fronts that count, until one more would not exceed `limit`.
    fn make_room(&mut self, limit: usize, counts: impl Fn(&Front) -> bool) {
        let counted = self.by_address.iter().filter(|(_, front)| counts(front));
        let mut newest_first =
            Vec::from_iter(counted.map(|(address, front)| (front.last_used, address.clone())));
        newest_first.sort_unstable_by(|a, b| b.cmp(a));
        for (_, address) in newest_first.iter().skip(limit - 1) {
            self.by_address.remove(address);
        }
    }
}

impl Front {
    fn has_clients(&self) -> bool {
        // This and the listener's task hold one reference each.
        Rc::strong_count(&self.server) > 2
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        self.task.abort();
    }
}
