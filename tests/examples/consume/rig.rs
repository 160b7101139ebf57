//! The program as a member of the group `billing` on the topic `orders`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::testing::MemoryBroker;
use serde_json::Value;
use support::programs::example;
use tempfile::TempDir;

use crate::process::{signal, wait_until};
use crate::servers::Servers;

pub struct Rig {
    servers: Servers,
    /// Where the programs run.
    folder: TempDir,
}

impl Rig {
    /// Returns once `orders` has a route, with so many queues.
    pub fn start(queues: i32) -> Self {
        Self { servers: Servers::start(queues), folder: TempDir::with_prefix("consume-").unwrap() }
    }

    pub fn with<T: Send + 'static>(&self, act: impl FnOnce(&mut MemoryBroker) -> T + Send + 'static) -> T {
        self.servers.with(act)
    }

    pub fn store(&self, queue: i32, body: impl AsRef<[u8]>) {
        self.store_with(queue, body, &[]);
    }

    pub fn store_with(&self, queue: i32, body: impl AsRef<[u8]>, properties: &[(&str, &str)]) {
        let mut record = StoredMessage::new("orders");
        record.queue_id = queue;
        record.set_plain_body(body.as_ref().to_vec()).unwrap();
        for (key, value) in properties {
            record.properties.set(key, value).unwrap();
        }
        self.with(|broker| broker.append(record)).unwrap();
    }

    pub fn committed(&self, queue: i32) -> Option<i64> {
        self.with(move |broker| broker.storage().committed("billing", "orders", queue))
    }

    pub fn members(&self) -> usize {
        self.with(|broker| broker.members("billing").len())
    }

    pub fn is_locked(&self, queue: i32) -> bool {
        self.with(move |broker| broker.lock_holder("billing", "orders", queue).is_some())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The program with these further options, which are split at spaces.
    pub fn command(&self, options: &str) -> Command {
        let mut command = example("consume");
        command.args(["--namesrv", &self.servers.list, "--group", "billing", "--topic", "orders"]);
        command.args(options.split_whitespace()).current_dir(self.folder.path());
        command
    }

    pub fn consume(&self, options: &str) -> Member {
        Member::start(&mut self.command(options))
    }

    pub fn exec(&self, options: &str, script: &str) -> Member {
        Member::start(self.command(options).args(["--exec", script]))
    }
}

/// A run of the program, whose output goes to files. Dropping it ends the process.
pub struct Member {
    child: Child,
    folder: TempDir,
}

impl Member {
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command, None)
    }

    pub fn start_with(command: &mut Command, out: Option<Stdio>) -> Self {
        let folder = TempDir::with_prefix("consume-").unwrap();
        let file = |name| Stdio::from(File::create(folder.path().join(name)).unwrap());
        command.stdout(out.unwrap_or_else(|| file("out"))).stderr(file("errors"));
        Self { child: command.spawn().unwrap(), folder }
    }

    pub fn out(&self) -> String {
        fs::read_to_string(self.folder.path().join("out")).unwrap()
    }

    pub fn errors(&self) -> String {
        fs::read_to_string(self.folder.path().join("errors")).unwrap()
    }

    /// The whole lines of `--json` so far.
    pub fn json(&self) -> Vec<Value> {
        let out = self.out();
        let lines = out.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn bodies(&self) -> Vec<String> {
        self.json().iter().map(|line| line["body"].as_str().unwrap().to_owned()).collect()
    }

    pub fn signal(&self, name: &str) {
        signal(self.child.id(), name);
    }

    #[track_caller]
    pub fn wait(&mut self) -> Option<i32> {
        wait_until("the program to end", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    /// Waits for the end, and checks the exit status and the last line.
    #[track_caller]
    pub fn ends(&mut self, status: i32, consumed: usize) -> &Self {
        assert_eq!(self.wait(), Some(status));
        assert_eq!(self.errors().lines().last(), Some(&*format!("consumed {consumed}")));
        self
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        // Shown if the test has failed.
        println!("{}", self.errors());
    }
}
