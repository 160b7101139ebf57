//! Apache's push consumer, through `Member.java`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::{jvm, release};

/// One call of a consumer's handler.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handled {
    pub at: SystemTime,
    /// As the application sees it.
    pub topic: String,
    /// The broker's name and the queue's id.
    pub queue: (String, i32),
    pub offset: i64,
    /// Counts from 1.
    pub attempt: u32,
    pub body: String,
}

/// What a [`JavaMember`] consumes. It starts at the first offset, and its handler always succeeds.
#[derive(Clone, Copy, Default)]
pub struct Subscription<'a> {
    pub group: &'a str,
    pub topic: &'a str,
    pub is_ordered: bool,
    /// Of version 1, or empty.
    pub namespace: &'a str,
}

/// A JVM that joins and leaves a group when told to. Dropping it is a SIGKILL.
pub struct JavaMember {
    child: Child,
    done: Receiver<()>,
    reader: Option<JoinHandle<()>>,
    _home: TempDir,
}

impl JavaMember {
    /// It has not joined yet. Bodies must be single lines of text.
    pub fn start(
        namesrv_list: &str,
        what: Subscription,
        on_handled: impl Fn(Handled) + Send + 'static,
    ) -> Self {
        let _turn = jvm::take_turn();
        let home = jvm::new_home();
        let mode = if what.is_ordered { "ordered" } else { "concurrent" };
        let mut java = jvm::java(release(), home.path());
        java.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/apache/Member.java"));
        java.args([namesrv_list, what.group, what.topic, mode, what.namespace]);
        let mut child = java.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect(jvm::NO_JAVA);

        let out = BufReader::new(child.stdout.take().unwrap());
        let (say_done, done) = mpsc::channel();
        let reader = thread::spawn(move || {
            for line in out.lines().map_while(Result::ok) {
                if let Some(fields) = line.strip_prefix("handled ") {
                    on_handled(parse(fields));
                } else if line == "done" {
                    _ = say_done.send(());
                }
            }
        });
        let mut member = Self { child, done, reader: Some(reader), _home: home };
        member.order("wake");
        member
    }

    /// Starts a new consumer, which has a new client id.
    #[track_caller]
    pub fn join(&mut self) {
        let _turn = jvm::take_turn();
        self.order("join");
    }

    /// Shuts that consumer down.
    #[track_caller]
    pub fn leave(&mut self) {
        self.order("leave");
    }

    #[track_caller]
    fn order(&mut self, order: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{order}").unwrap();
        let answer = self.done.recv_timeout(Duration::from_secs(120));
        assert!(answer.is_ok(), "Java's consumer did not {order}");
    }
}

/// All that it has handled has been reported when this returns.
impl Drop for JavaMember {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if let Some(reader) = self.reader.take() {
            _ = reader.join();
        }
    }
}

fn parse(line: &str) -> Handled {
    let [micros, topic, broker, queue_id, offset, attempt, body] = Vec::from_iter(line.splitn(7, ' '))[..]
    else {
        panic!("not a handled message: {line}");
    };
    Handled {
        at: SystemTime::UNIX_EPOCH + Duration::from_micros(micros.parse().unwrap()),
        topic: topic.to_owned(),
        queue: (broker.to_owned(), queue_id.parse().unwrap()),
        offset: offset.parse().unwrap(),
        attempt: attempt.parse().unwrap(),
        body: body.to_owned(),
    }
}
