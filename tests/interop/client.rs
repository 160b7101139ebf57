//! `Client` and the examples on it, against two real name servers and two real brokers.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::{Duration, Instant};

use rocketmq_wire::client::send::{Outgoing, Status};
use rocketmq_wire::client::{Client, Config, Event, Inbound, routes};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::machine::{ConnId, Time};
use rocketmq_wire::message::Message;
use rocketmq_wire::protocol::AnyRequest;
use rocketmq_wire::protocol::clients::{
    ConsumeFrom, ConsumeType, ConsumerData, ConsumerRunningInfo, MessageModel, SubscriptionData,
};
use rocketmq_wire::transport;
use serde_json::{Value, json};
use support::apache::{
    Broker, NameServer, admin, create_topic, java_body, java_consume, java_produce, release,
};
use support::drivers::blocking::Driver;
use support::drivers::{self, Output};
use support::programs::{Running, example};
use support::wait::wait_until;

const PATIENCE: Duration = Duration::from_secs(60);
const BROKERS: [&str; 2] = ["broker-a", "broker-b"];

/// One test, because starting a cluster takes longer than most of the checks. The last ones take it apart.
#[test]
#[ignore = "needs Java and Maven"]
fn the_client_works_with_a_real_cluster() {
    let mut cluster = Cluster::start();
    pull_reads_what_java_sent(&cluster);
    java_receives_all_that_produce_sent(&cluster);
    route_watch_shows_a_topic_created_and_resized(&cluster);
    a_consumer_is_known_to_its_broker_until_shutdown(&cluster);
    losing_either_name_server_fails_nothing(&mut cluster);
    killing_a_broker_fails_no_send(&mut cluster);
}

fn pull_reads_what_java_sent(cluster: &Cluster) {
    // More than the 32 that one pull brings, in each of the four queues.
    const COUNT: usize = 150;
    cluster.create_topic("FromJava");
    java_produce(&cluster.list, "FromJava", COUNT);

    let expected = BTreeSet::from_iter((0..COUNT).map(|n| match String::from_utf8(java_body(n)).unwrap() {
        long if long.len() > 60 => format!("tag-{n}\t{}… (5000 bytes)", &long[..60]),
        short => format!("tag-{n}\t{short}"),
    }));
    let printed = cluster.run("pull", &["--topic", "FromJava"]);
    let (lines, last) = printed.trim_end().rsplit_once('\n').unwrap();
    assert_eq!(last, format!("received {COUNT}"));
    let columns = Vec::from_iter(lines.lines().map(|line| Vec::from_iter(line.splitn(4, '\t'))));
    assert_eq!(BTreeSet::from_iter(columns.iter().map(|line| line[3].to_owned())), expected);
    assert_eq!(BTreeSet::from_iter(columns.iter().map(|line| line[0])), BROKERS.into());
}

fn java_receives_all_that_produce_sent(cluster: &Cluster) {
    // The topic does not exist before the first run. The second's bodies are compressed.
    let runs = [(1000, 128), (100, 5000), (2, 1 << 20)];
    let mut expected = BTreeSet::new();
    for (count, size) in runs {
        let arguments = ["--topic", "FromRust", "--count", &count.to_string(), "--size", &size.to_string()];
        assert_eq!(cluster.run("produce", &arguments), format!("sent {count} failed 0\n"));
        expected.extend((0..count).map(|n| (n.to_string(), size)));
        cluster.wait_for_topic("FromRust", 8);
    }

    let consumed = java_consume(&cluster.list, "FromRust", expected.len());
    let number_and_size = |body| (str::from_utf8(body).unwrap().trim_end_matches('.').to_owned(), body.len());
    assert_eq!(BTreeSet::from_iter(consumed.iter().map(|message| number_and_size(&message.body))), expected);
    let ids = BTreeSet::from_iter(consumed.iter().filter_map(|message| message.unique_id.as_ref()));
    let queues = BTreeSet::from_iter(consumed.iter().map(|message| (&message.broker_name, message.queue_id)));
    assert_eq!((ids.len(), queues.len()), (expected.len(), 8));
}

fn route_watch_shows_a_topic_created_and_resized(cluster: &Cluster) {
    let arguments = ["--namesrv", &cluster.list, "--watch", "--interval", "0.2", "--json", "Watched"];
    let watch = Running::start(example("route").args(arguments));
    assert_eq!(watch.errors.next(), "route: Watched: no such topic");
    for (read, write) in [(2, 2), (5, 3)] {
        create_topic(&cluster.list, &cluster.brokers[0], "Watched", read, write);
        let queues = |count| Vec::from_iter((0..count).map(|id| ("broker-a", id)));
        let expected = json!({"topic": "Watched", "publish": queues(write), "subscribe": queues(read)});
        assert_eq!(serde_json::from_str::<Value>(&watch.out.next()).unwrap(), expected);
    }
    assert_eq!([watch.out.unread(), watch.errors.unread()].concat(), [""; 0]);
}

fn a_consumer_is_known_to_its_broker_until_shutdown(cluster: &Cluster) {
    let join = |id: &str| {
        let mut driver = cluster.client(Config::default().client_id(id));
        let mut consumer = ConsumerData::new(
            "readers",
            ConsumeType::Pull,
            MessageModel::Clustering,
            ConsumeFrom::FirstOffset,
        );
        consumer.subscriptions.push(SubscriptionData::by_tags(
            "Watched",
            "paid || sent",
            drivers::wall_clock(),
        ));
        driver.machine.set_consumers(driver.now(), vec![consumer]);
        driver.machine.watch(driver.now(), "Watched").unwrap();
        hear_that_the_group_changed(&mut driver);
        driver
    };
    // mqadmin fails on an empty group, so one member stays. It finds the broker by the group's retry topic.
    let mut staying = join("rust@staying");
    let mut leaving = join("rust@leaving");
    hear_that_the_group_changed(&mut staying);
    cluster.wait_for_topic("%RETRY%readers", 1);
    let members = || admin(&cluster.list, &["consumerConnection", "-g", "readers"]);
    let listed = members();
    assert!(
        ["rust@staying", "rust@leaving", "paid || sent"].iter().all(|it| listed.contains(it)),
        "{listed}"
    );

    let status = thread::scope(|scope| {
        let asking =
            scope.spawn(|| admin(&cluster.list, &["consumerStatus", "-g", "readers", "-i", "rust@leaving"]));
        let inbound = next_request(&mut leaving);
        let Ok(AnyRequest::GetConsumerRunningInfo(request)) = inbound.request() else {
            panic!("{inbound:?}")
        };
        assert_eq!((&*request.header.group, &*request.header.client_id), ("readers", "rust@leaving"));
        let mut info = ConsumerRunningInfo::default();
        info.properties.insert("mood".into(), "cheerful".into());
        leaving.machine.reply(leaving.now(), inbound.conn, &request.answer(&(), &info).unwrap()).unwrap();
        while !asking.is_finished() {
            leaving.next_before(leaving.now() + Duration::from_millis(50)).unwrap();
        }
        asking.join().unwrap()
    });
    assert!(status.lines().any(|line| line.starts_with("mood") && line.ends_with("cheerful")), "{status}");

    // A broker also forgets a client whose connection closes, so only its reply shows that it was told.
    leaving.machine.shutdown(leaving.now());
    let mut replies = Vec::new();
    loop {
        match leaving.next().unwrap() {
            Output::Event(Event::Transport(transport::Event::Reply { frame, .. })) => {
                replies.push(frame.response_code())
            }
            Output::Event(Event::Stopped) => break,
            _ => {}
        }
    }
    assert_eq!(replies, [Some(ResponseCode::SUCCESS)]);
    let listed = members();
    assert!(listed.contains("rust@staying") && !listed.contains("rust@leaving"), "{listed}");
    hear_that_the_group_changed(&mut staying);
}

fn hear_that_the_group_changed(driver: &mut Driver<Client>) {
    let inbound = next_request(driver);
    let Ok(AnyRequest::NotifyConsumersChanged(request)) = inbound.request() else { panic!("{inbound:?}") };
    assert_eq!(&*request.header.group, "readers");
}

fn next_request(driver: &mut Driver<Client>) -> Inbound {
    let limit = driver.now() + PATIENCE;
    loop {
        match driver.next_before(limit).unwrap().expect("the broker asks nothing") {
            Output::Event(Event::Request(inbound)) => return inbound,
            Output::Event(event @ Event::HeartbeatFailed { .. }) => panic!("{event:?}"),
            _ => {}
        }
    }
}

fn losing_either_name_server_fails_nothing(cluster: &mut Cluster) {
    for (fault, victim) in [("frozen", 0), ("frozen", 1), ("killed", 0), ("killed", 1)] {
        cluster.wait_for_topic("FromJava", 4);
        let [lost, other] = [victim, 1 - victim].map(|index| cluster.name_servers[index].address());
        // A client picks its name server at random, and would not miss the other one.
        let mut traffic =
            (0..40).map(|_| Traffic::start(cluster)).find(|it| it.replies.contains_key(&lost)).unwrap();
        let server = &mut cluster.name_servers[victim];
        traffic.go_through(|| if fault == "frozen" { server.freeze() } else { server.kill() });
        traffic.go_until("lookups at the other server", |it| it.replies.get(&other) >= Some(&10));
        // By then, whatever was asked of the lost server would have timed out.
        let end = Instant::now() + Duration::from_millis(3500);
        traffic.go_until("the timeouts to pass", |_| Instant::now() > end);
        traffic.finish(&format!("name server {victim} {fault}"));
        match (fault, victim) {
            ("frozen", _) => server.thaw(),
            (_, 0) => server.restart(),
            _ => {}
        }
    }
}

fn killing_a_broker_fails_no_send(cluster: &mut Cluster) {
    let mut traffic = Traffic::start(cluster);
    traffic
        .go_until("sends to both brokers", |it| BROKERS.iter().all(|name| it.stored.get(*name) > Some(&50)));
    let retries = traffic.driver.machine.stats().sends.retries;
    traffic.go_through(|| cluster.brokers[1].kill());
    traffic.go_until("the broker to leave the route", |it| {
        it.driver.machine.brokers().master("broker-b").is_none()
    });
    traffic.stored.clear();
    traffic.go_until("sends to the other broker", |it| it.stored.get("broker-a") > Some(&200));
    assert!(traffic.driver.machine.stats().sends.retries > retries, "no send met the dead broker");
    traffic.finish("broker killed");
}

/// A client that keeps four sends open and looks its topic up ten times a second. It panics if any of that fails.
struct Traffic {
    driver: Driver<Client>,
    open: usize,
    peers: BTreeMap<ConnId, String>,
    /// How many replies have come from each address.
    replies: BTreeMap<String, u32>,
    /// How many messages each broker has stored.
    stored: BTreeMap<String, u32>,
}

impl Traffic {
    fn start(cluster: &Cluster) -> Self {
        let config = Config::default().routes(routes::Config::default().interval(Duration::from_millis(100)));
        let (open, peers, replies, stored) = Default::default();
        let mut traffic = Self { driver: cluster.client(config), open, peers, replies, stored };
        traffic.go_until("a first send", |it| !it.stored.is_empty());
        traffic
    }

    /// Goes on while another thread causes a fault, and counts replies anew from there.
    fn go_through(&mut self, fault: impl FnOnce() + Send) {
        thread::scope(|scope| {
            let causing = scope.spawn(fault);
            self.go_until("the fault", |_| causing.is_finished());
        });
        self.replies.clear();
    }

    fn go_until(&mut self, what: &str, done: impl Fn(&Self) -> bool) {
        let limit = self.driver.now() + PATIENCE;
        while !done(self) {
            assert!(self.driver.now() < limit, "waited in vain for {what}");
            while self.open < 4 {
                let now = self.driver.now();
                let message = Message::new(b"traffic");
                self.driver
                    .machine
                    .send(now, drivers::wall_clock(), Outgoing::message("FromJava", &message))
                    .unwrap();
                self.open += 1;
            }
            self.step();
        }
    }

    fn finish(mut self, fault: &str) {
        while self.open > 0 {
            self.step();
        }
        let stats = self.driver.machine.stats();
        println!("{}, {fault}: {:?}, {} failovers", release(), stats.sends, stats.failovers);
    }

    fn step(&mut self) {
        let Output::Event(event) = self.driver.next().unwrap() else { return };
        match event {
            Event::Sent { outcome, .. } => {
                let receipt = outcome.expect("a send has failed");
                assert_eq!(receipt.status, Status::Stored);
                *self.stored.entry(receipt.queue.broker_name.to_string()).or_default() += 1;
                self.open -= 1;
            }
            Event::Route(routes::Event::Failed { error, .. }) => panic!("a lookup has failed: {error}"),
            Event::Transport(transport::Event::Connected { conn, peer, .. }) => {
                self.peers.insert(conn, peer.to_string());
            }
            Event::Transport(transport::Event::Reply { conn, .. }) => {
                *self.replies.entry(self.peers[&conn].clone()).or_default() += 1;
            }
            _ => {}
        }
    }
}

struct Cluster {
    brokers: [Broker; 2],
    name_servers: [NameServer; 2],
    list: String,
}

impl Cluster {
    fn start() -> Self {
        let name_servers = [NameServer::start(), NameServer::start()];
        let list = name_servers.each_ref().map(|server| server.address()).join(";");
        // The shortest period that a broker allows: a name server that has restarted is soon of use again.
        let start =
            |name| Broker::start(&list, &[("brokerName", name), ("registerNameServerPeriod", "10000")]);
        let cluster = Self { brokers: BROKERS.map(start), name_servers, list };
        cluster.wait_for_topic("TBW102", 16);
        cluster
    }

    /// With two queues on each broker.
    fn create_topic(&self, topic: &str) {
        admin(&self.list, &["updateTopic", "-c", "DefaultCluster", "-t", topic, "-r", "2", "-w", "2"]);
        self.wait_for_topic(topic, 4);
    }

    /// Waits until both name servers know of so many queues.
    fn wait_for_topic(&self, topic: &str, queues: usize) {
        for server in &self.name_servers {
            wait_until(&format!("{queues} queues of {topic}"), PATIENCE, || {
                let output =
                    example("route").args(["--namesrv", &server.address(), "--json", topic]).output();
                let route: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap_or_default();
                route["publish"].as_array().is_some_and(|publish| publish.len() == queues)
            });
        }
    }

    /// What an example prints. It must succeed.
    fn run(&self, name: &str, arguments: &[&str]) -> String {
        let output = example(name).args(["--namesrv", &self.list]).args(arguments).output().unwrap();
        let [printed, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{name} {arguments:?}:\n{errors}{printed}");
        printed
    }

    /// A client that reports every reply.
    fn client(&self, config: Config) -> Driver<Client> {
        let transport = transport::Config::default().report_replies(true);
        let config = config.name_servers(self.list.parse().unwrap()).transport(transport);
        Driver::new(Client::new(config, Time::ZERO, drivers::seed()).unwrap()).unwrap()
    }
}
