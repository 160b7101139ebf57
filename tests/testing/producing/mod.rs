//! The client's ways to send, on the cluster in memory.

mod asks;
mod batches;
mod delays;
mod finishing;
mod traces;
mod transactions;

use std::time::Duration;

use rocketmq_wire::client::send::{Outgoing, Receipt, SendError, SendId};
use rocketmq_wire::client::{Client, Config, Event};
use rocketmq_wire::code::RequestCode;
use rocketmq_wire::message::Message;
use rocketmq_wire::testing::{BrokerConfig, Cluster, ClusterConfig, Fault, Node};

const MILLI: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
const SEND: RequestCode = RequestCode::SEND_MESSAGE_V2;

/// The events of one kind, as some of their fields.
macro_rules! picked {
    ($events:expr, $kind:ident { $($field:ident),* }) => {
        Vec::from_iter($events.iter().filter_map(|event| match event {
            rocketmq_wire::client::Event::$kind { $($field,)* .. } => Some(($($field.clone(),)*)),
            _ => None,
        }))
    };
}
use picked;

/// A client, and brokers that have `orders` with one queue each.
struct Scene {
    cluster: Cluster,
    client: Node<Client>,
    config: Config,
    starts: u64,
}

impl Scene {
    fn new(brokers: u8, config: Config) -> Self {
        let settings = ClusterConfig::default().brokers(brokers).broker(BrokerConfig::default().recall(true));
        let mut cluster = Cluster::new(settings).unwrap();
        cluster.create_topic("orders", 1).unwrap();
        let config = config.name_servers(cluster.name_servers());
        let client = cluster.attach(Client::new(config.clone(), cluster.now(), 0).unwrap());
        Self { cluster, client, config, starts: 0 }
    }

    fn restart_client(&mut self) {
        self.starts += 1;
        let successor =
            self.cluster.attach(Client::new(self.config.clone(), self.cluster.now(), self.starts).unwrap());
        self.cluster.kill(std::mem::replace(&mut self.client, successor));
    }

    fn run(&mut self, period: Duration) -> Vec<Event> {
        self.cluster.run_for(&mut self.client, period);
        self.client.events().collect()
    }

    fn send_with(&mut self, body: &str, shape: impl FnOnce(Outgoing<'_>) -> Outgoing<'_>) -> SendId {
        let message = Message::from_text(body);
        self.client
            .send(self.cluster.now(), self.cluster.wall(), shape(Outgoing::message("orders", &message)))
            .unwrap()
    }

    fn send(&mut self, body: &str) -> SendId {
        self.send_with(body, |outgoing| outgoing)
    }

    /// Gives the client a route and a connection, and leaves nothing in `orders`' queue but the offset 0.
    fn warm_up(&mut self) {
        self.send("warm");
        self.run(SECOND);
        self.cluster.broker_mut("broker-a").unwrap().trim("orders", 0, 1);
    }

    fn outcomes(&mut self, period: Duration) -> Vec<(SendId, Result<Receipt, SendError>)> {
        picked!(self.run(period), Sent { id, outcome })
    }

    fn inject(&mut self, fault: Fault) {
        self.cluster.broker_mut("broker-a").unwrap().inject(fault);
    }

    fn requests(&self, code: RequestCode) -> u64 {
        self.cluster.broker("broker-a").unwrap().requests(code)
    }

    fn stored_in(&self, topic: &str) -> Vec<String> {
        let messages = self.cluster.broker("broker-a").unwrap().storage().messages(topic, 0);
        messages.iter().map(|it| String::from_utf8(it.plain_body().unwrap().into_owned()).unwrap()).collect()
    }

    fn stored(&self) -> Vec<String> {
        self.stored_in("orders")
    }
}
