//! The controller in memory, with controlled brokers on the cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use rocketmq_wire::address::Address;
use rocketmq_wire::broker::{Identity, Topics};
use rocketmq_wire::controlled::{Config, ControlledBroker, Role};
use rocketmq_wire::protocol::controller::{ElectMaster, ElectMasterHeader};
use rocketmq_wire::protocol::registration::{BrokerHeartbeat, BrokerHeartbeatHeader};
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::protocol::{BrokerId, Call};
use rocketmq_wire::testing::{Cluster, ControllerConfig, MemoryController, Node};
use rocketmq_wire::transport::Pool;
use support::disk::Disk;

const SECOND: Duration = Duration::from_secs(1);

fn controller_address() -> Address {
    "controller:9878".parse().unwrap()
}

struct Scene {
    cluster: Cluster,
    controller: Node<MemoryController>,
    brokers: Vec<Node<ControlledBroker>>,
    disks: Vec<Disk>,
    tools: Vec<Node<Pool>>,
}

impl Scene {
    fn new(config: ControllerConfig) -> Self {
        let mut cluster = Cluster::default();
        let controller = MemoryController::new(config, controller_address(), cluster.now()).unwrap();
        let controller = cluster.attach_server(&controller_address(), controller);
        Self { cluster, controller, brokers: Vec::new(), disks: Vec::new(), tools: Vec::new() }
    }

    fn start(&mut self, host: &str, priority: i32) {
        let config = Config::default()
            .controllers([controller_address()].into_iter().collect())
            .election_priority(priority);
        let identity = Identity::new("C", "b", BrokerId::MASTER, format!("{host}:10911").parse().unwrap());
        let wall = self.cluster.wall();
        let saved = Disk::default().load(Topics::new(wall, []));
        let broker =
            ControlledBroker::new(config, identity.clone(), saved, self.cluster.now(), wall).unwrap();
        self.brokers.push(self.cluster.attach_broker(&identity, broker));
        self.disks.push(Disk::default());
        self.run(SECOND);
    }

    fn kill(&mut self, index: usize) {
        self.disks.remove(index);
        self.cluster.kill(self.brokers.remove(index));
    }

    fn run(&mut self, period: Duration) {
        let Self { cluster, controller, brokers, disks, tools } = self;
        cluster.run_until(&mut (controller, brokers, tools), period, |cluster, (_, brokers, _)| {
            for (broker, disk) in brokers.iter_mut().zip(&mut *disks) {
                while let Some(action) = broker.next_action() {
                    disk.perform(broker, cluster.now(), action);
                }
            }
            None::<()>
        });
    }

    fn tool(&mut self) -> &mut Node<Pool> {
        self.tools.push(self.cluster.attach(Pool::new(Default::default(), self.cluster.now()).unwrap()));
        self.tools.last_mut().unwrap()
    }

    fn term(&self) -> (i32, Option<i64>) {
        (self.controller.master_epoch("b"), self.controller.master("b").map(|id| id.0))
    }
}

#[test]
fn the_lowest_priority_succeeds_a_killed_master_at_once_and_has_its_newest_topic() {
    let mut scene = Scene::new(Default::default());
    for (host, priority) in [("one", 0), ("two", 9), ("three", 5)] {
        scene.start(host, priority);
    }
    assert_eq!(scene.controller.sync_state_set("b"), BTreeSet::from([1, 2, 3].map(BrokerId)));
    scene.brokers[0].put_topic(scene.cluster.now(), TopicConfig::new("new"));
    scene.run(SECOND / 50);
    scene.kill(0);
    scene.run(SECOND / 50);
    assert_eq!((scene.term(), scene.brokers[1].role()), ((2, Some(3)), Role::Master));
    assert!(scene.brokers[1].topics().table().get("new").is_some());
}

#[test]
fn a_master_that_is_cut_off_is_replaced_after_10_s_and_then_follows() {
    let mut scene = Scene::new(Default::default());
    scene.start("one", 0);
    scene.start("two", 0);
    scene.cluster.cut_off(&scene.brokers[0]);
    scene.run(8 * SECOND);
    assert_eq!(scene.term(), (1, Some(1)));
    scene.run(3 * SECOND);
    assert_eq!(scene.term(), (2, Some(2)));
    scene.cluster.reconnect(&scene.brokers[0]);
    scene.run(3 * SECOND);
    assert!(scene.brokers[0].is_copying());
}

#[test]
fn a_member_outside_the_set_is_elected_only_uncleanly() {
    for is_unclean in [false, true] {
        let mut scene = Scene::new(ControllerConfig::default().unclean_election(is_unclean));
        scene.start("one", 0);
        scene.kill(0);
        scene.run(6 * SECOND);
        scene.start("two", 0);
        assert_eq!(scene.term(), if is_unclean { (3, Some(2)) } else { (2, None) });
    }
}

#[test]
fn the_end_of_a_masters_older_connection_deposes_nobody() {
    let mut scene = Scene::new(Default::default());
    let now = scene.cluster.now();
    scene.tool().connect(now, &controller_address()).unwrap();
    scene.run(SECOND);
    scene.start("one", 0);
    scene.start("two", 0);
    scene.run(5 * SECOND);
    let mut header = BrokerHeartbeatHeader::new("C", "b", "one:10911");
    header.broker_id = Some(BrokerId(1));
    scene.tools[0]
        .oneway(scene.cluster.now(), &controller_address(), Call::<BrokerHeartbeat>::new(&header), SECOND)
        .unwrap();
    scene.run(SECOND / 100);
    scene.cluster.kill(scene.tools.remove(0));
    scene.run(SECOND);
    assert_eq!(scene.term(), (1, Some(1)));
}

#[test]
fn an_operator_can_name_the_master() {
    let mut scene = Scene::new(Default::default());
    scene.start("one", 0);
    scene.start("two", 0);
    let mut header = ElectMasterHeader::new("C", "b");
    header.broker_id = BrokerId(2);
    header.designated = true;
    let now = scene.cluster.now();
    scene.tool().request(now, &controller_address(), Call::<ElectMaster>::new(&header), SECOND).unwrap();
    scene.run(SECOND / 10);
    assert_eq!([scene.brokers[0].role(), scene.brokers[1].role()], [Role::Slave, Role::Master]);
}
