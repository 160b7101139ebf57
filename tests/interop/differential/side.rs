//! One of the two name servers, and the connections to it.

use std::collections::BTreeMap;
use std::time::Duration;

use rocketmq_wire::frame::Frame;
use support::apache::Connection;
use support::wait::wait_until;

use super::answer::Answer;
use super::requests::{Registration, naming, request};
use super::script::Line;

const MAIN: Line = "main";
const MARKER: &str = "marker";

pub struct Side {
    address: String,
    lines: BTreeMap<Line, Connection>,
}

impl Side {
    pub fn new(address: &str) -> Self {
        Self { address: address.to_owned(), lines: BTreeMap::new() }
    }

    pub fn ask(&mut self, request: &Frame) -> Answer {
        self.ask_over(MAIN, request)
    }

    pub fn ask_over(&mut self, line: Line, request: &Frame) -> Answer {
        let connection = self.lines.entry(line).or_insert_with(|| Connection::to_address(&self.address));
        Answer::of(&connection.ask(request))
    }

    pub fn close(&mut self, line: Line) {
        self.lines.remove(line);
    }

    /// A group's addresses, by id.
    pub fn members(&mut self, group: &str) -> BTreeMap<u8, String> {
        let mut answer = self.ask(&request(901, &naming(group, "", "0")[..2]));
        answer.quote_keys();
        serde_json::from_value(answer.body["brokerMemberGroup"]["brokerAddrs"].take()).unwrap()
    }

    pub fn has(&mut self, group: &str, address: &str) -> bool {
        self.members(group).values().any(|member| member == address)
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut done: impl FnMut(&mut Self) -> bool) {
        wait_until(what, Duration::from_secs(20), || done(self));
    }

    /// Java queues closed connections and removals. Both queues are drained once a later broker has gone through.
    pub fn settle(&mut self) {
        assert_eq!(self.ask_over(MARKER, &Registration::new(MARKER, "127.0.0.1:1", 0).to_frame()).code, 0);
        self.close(MARKER);
        self.wait_until("the queued removals", |side| side.members(MARKER).is_empty());
    }
}
