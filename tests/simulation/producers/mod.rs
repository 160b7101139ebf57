//! Producers that crash, on a [`Cluster`] of brokers in memory: transactions, timers, asks and ordered batches.

mod ledger;
mod process;

use std::time::Duration;

use fastrand::Rng;
use ledger::Ledger;
use process::Process;
use rocketmq_wire::client::{self, Client, send};
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::consumer::{Consumer, Filter, Group, Start};
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::Message;
use rocketmq_wire::testing::{BrokerConfig, Cluster, ClusterConfig, Fault, Node};

use crate::seeds;
use crate::trace::Trace;

const BROKERS: [&str; 2] = ["broker-a", "broker-b"];
const QUEUES: u16 = 2;
const STEPS: u32 = 60;

struct World {
    cluster: Cluster,
    config: client::Config,
    processes: Vec<Process>,
    responder: Node<Consumer>,
    ledger: Ledger,
    random: Rng,
    trace: Trace,
}

fn simulate(seed: u64, trace: Trace) -> u64 {
    let mut world = World::new(Rng::with_seed(seed), trace);
    // With one process and no faults, a committed message must come exactly once.
    let is_calm = world.processes.len() == 1 && world.random.bool();
    for _ in 0..STEPS {
        let at = world.random.usize(..world.processes.len());
        if !is_calm && world.random.u8(..6) == 0 {
            world.do_harm(at);
        }
        world.processes[at].start_work(&world.cluster, &mut world.ledger, &mut world.random);
        let pause = [0, 1, 5, 300, 2000][world.random.usize(..5)];
        world.run(Duration::from_millis(pause));
    }
    world.heal();
    world.run(Duration::from_secs(90));
    for process in &world.processes {
        process.check_idle();
    }
    world.ledger.check(&world.cluster, is_calm);
    world.trace.digest()
}

impl World {
    fn new(mut random: Rng, trace: Trace) -> Self {
        let check_interval = Duration::from_millis(random.u64(500..6000));
        let broker = BrokerConfig::default().recall(true).check_interval(check_interval).max_checks(10_000);
        let latency = Duration::from_millis(random.u64(1..40));
        let mut cluster =
            Cluster::new(ClusterConfig::default().brokers(2).latency(latency).broker(broker)).unwrap();
        for topic in ["orders", "questions"] {
            cluster.create_topic(topic, QUEUES).unwrap();
        }
        let plain = client::Config::default().name_servers(cluster.name_servers());
        let linger = random.bool().then(|| Duration::from_millis(random.u64(..200)));
        let sending =
            send::Config::default().strict_order(true).linger(linger).batch_len(random.usize(100..1000));
        let config =
            plain.clone().topics(vec!["orders".into()]).producer_groups(vec!["sellers".into()]).send(sending);
        let processes = Vec::from_iter(
            (0..random.usize(1..=2)).map(|_| Process::start(&mut cluster, &config, &mut random)),
        );

        let client = Client::new(plain, Time::ZERO, random.u64(..)).unwrap();
        let mut responder =
            cluster.attach(Consumer::new(Default::default(), client, cluster.wall()).unwrap());
        responder.join(Time::ZERO, Group::new("responders").start(Start::First)).unwrap();
        responder.subscribe(Time::ZERO, "responders", "questions", Filter::ALL).unwrap();
        Self { cluster, config, processes, responder, ledger: Ledger::default(), random, trace }
    }

    fn do_harm(&mut self, process: usize) {
        use RequestCode as Code;
        let broker = BROKERS[self.random.usize(..2)];
        let codes = [
            Code::SEND_MESSAGE_V2,
            Code::SEND_BATCH_MESSAGE,
            Code::END_TRANSACTION,
            Code::RECALL_MESSAGE,
            Code::HEART_BEAT,
        ];
        let faults = [
            Fault::drop_request(),
            Fault::drop_reply(),
            Fault::delay(Duration::from_millis(self.random.u64(..5000))),
            Fault::answer(ResponseCode::SYSTEM_BUSY),
        ];
        let harm = self.random.u8(..10);
        self.trace.note(
            self.cluster.now().as_nanos() / 1_000_000,
            broker,
            format_args!("harm {harm}, process {process}"),
        );
        match harm {
            0 | 1 => {
                let successor = Process::start(&mut self.cluster, &self.config, &mut self.random);
                self.cluster.kill(std::mem::replace(&mut self.processes[process], successor).node);
            }
            2 => self.cluster.cut_off(&self.processes[process].node),
            3 => self.cluster.stop_broker(broker).unwrap(),
            4 => self.cluster.freeze_broker(broker).unwrap(),
            5 | 6 => self.heal(),
            _ => {
                let fault = self.random.choice(faults).unwrap().on(self.random.choice(codes).unwrap());
                self.cluster.broker_mut(broker).unwrap().inject(fault.times(self.random.u32(1..4)));
            }
        }
    }

    fn heal(&mut self) {
        for broker in BROKERS {
            self.cluster.broker_mut(broker).unwrap().heal();
            self.cluster.resume_broker(broker).unwrap();
        }
        for process in &self.processes {
            self.cluster.reconnect(&process.node);
        }
    }

    fn run(&mut self, period: Duration) {
        let Self { cluster, processes, responder, ledger, random, trace, .. } = self;
        let end = cluster.now() + period;
        loop {
            for process in &mut *processes {
                process.attend(cluster, ledger, random, trace);
            }
            while let Some(request) = responder.take(cluster.now()) {
                responder.reply(cluster.now(), &request, &Message::new(request.body())).unwrap();
                responder.acknowledge(cluster.now(), request.token()).unwrap();
            }
            responder.events().for_each(drop);

            let until = processes.iter().filter_map(Process::next_work_end).fold(end, Time::min);
            let mut nodes = (Vec::from_iter(processes.iter_mut().map(|it| &mut it.node)), &mut *responder);
            let has_news = cluster.run_until(&mut nodes, until - cluster.now(), |_, (clients, responder)| {
                (responder.has_events() || clients.iter().any(|it| it.has_events())).then_some(())
            });
            if has_news.is_none() && cluster.now() >= end {
                return;
            }
        }
    }
}

#[test]
fn a_committed_message_is_delivered_and_a_rolled_back_one_never() {
    seeds::run_all(simulate, "producers");
}

#[test]
fn the_same_seed_gives_the_same_trace() {
    seeds::check_repeatable(simulate);
}
