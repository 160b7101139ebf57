//! `produce` and `consume` at work on one queue, and how soon they go on after a failover.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use support::programs::{Running, ask, example};
use support::wait::wait_until;

use super::{PATIENCE, TOPIC, master_in_route};

pub fn program(name: &str, list: &str) -> Command {
    let mut command = example(name);
    command.args(["--namesrv", list, "--topic", TOPIC]);
    command
}

pub struct Traffic {
    list: String,
    consumer: Running,
    is_over: Arc<AtomicBool>,
    feeder: JoinHandle<()>,
}

impl Traffic {
    /// A message goes every 50 ms.
    pub fn start(list: &str) -> Self {
        let consumer =
            Running::start(program("consume", list).args(["--group", "readers", "--from", "first"]));
        let mut producer = program("produce", list);
        producer.arg("--stdin").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut producer = producer.spawn().unwrap();
        let is_over = Arc::new(AtomicBool::new(false));
        let feeder = thread::spawn({
            let is_over = Arc::downgrade(&is_over);
            move || {
                let mut input = producer.stdin.take().unwrap();
                while is_over.upgrade().is_some_and(|it| !it.load(Ordering::Relaxed))
                    && writeln!(input, "steady").is_ok()
                {
                    thread::sleep(Duration::from_millis(50));
                }
                drop(input);
                producer.wait().unwrap();
            }
        });
        while !consumer.out.next().ends_with("steady") {}
        Self { list: list.into(), consumer, is_over, feeder }
    }

    /// Harms the master, and prints how long all takes from then. Gives the new master.
    pub fn through(&self, what: &str, harm: impl FnOnce()) -> String {
        let old = master_in_route(&self.list).unwrap();
        harm();
        let harmed_at = Instant::now();
        let pull = program("pull", &self.list)
            .args(["--retry", "60"])
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn();

        let mut new = None;
        wait_until("a new master", PATIENCE, || {
            new = master_in_route(&self.list).filter(|master| *master != old);
            new.is_some()
        });
        let routed_at = Instant::now();
        let new = new.unwrap();
        let queue_end = || -> u64 {
            let reply = ask(&new, 30, &[("topic", TOPIC), ("queueId", "0")], b"").unwrap();
            reply.field("offset").unwrap().parse().unwrap()
        };
        let old_end = queue_end();
        wait_until("a send", PATIENCE, || queue_end() > old_end);
        let produced = routed_at.elapsed();
        let is_new = |line: &String| line.split('\t').nth(3).unwrap().parse::<u64>().unwrap() >= old_end;
        wait_until("a delivery", PATIENCE, || self.consumer.out.unread().iter().any(is_new));
        let consumed = routed_at.elapsed();
        println!(
            "{what}: the route after {:.2?}; from then, produce {produced:.2?} and consume {consumed:.2?}",
            routed_at - harmed_at
        );
        // A client that waited for its round of routes, or for its long poll, would mostly take longer.
        assert!(consumed < Duration::from_secs(8));

        let pulled = pull.unwrap().wait_with_output().unwrap();
        assert!(pulled.status.success(), "{}", String::from_utf8_lossy(&pulled.stderr));
        new
    }

    pub fn stop(self) {
        self.is_over.store(true, Ordering::Relaxed);
        self.feeder.join().unwrap();
    }
}
