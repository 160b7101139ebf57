use rocketmq_wire::address::Address;
use rocketmq_wire::machine::{ConnId, Machine, Step, Time};
use rocketmq_wire::namesrv::{Action, Config, Event, NameServer};
use rocketmq_wire::protocol::Call;
use rocketmq_wire::protocol::registration::{UnregisterTopic, UnregisterTopicHeader};

use super::{App, Context, Disks, Facts, Polled, Routes, Settings, check_routes};

pub struct Server {
    machine: NameServer,
    has_stopped: bool,
}

impl Server {
    pub fn new(settings: &Settings, now: Time) -> Self {
        let machine =
            NameServer::new(Config::default().transport(settings.transport()), Default::default(), now);
        Self { machine: machine.unwrap(), has_stopped: false }
    }
}

impl App for Server {
    fn machine(&mut self) -> &mut dyn Facts {
        &mut self.machine
    }

    fn poll(&mut self, context: &mut Context) -> Polled {
        match context.sort(self.machine.poll()) {
            Err(polled) => return polled,
            Ok(Step::Do(Action::Save(_))) => self.machine.handle_saved(context.now, Ok(())),
            Ok(step) => self.has_stopped |= matches!(step, Step::Note(Event::Stopped)),
        }
        Polled::Handled
    }

    fn remove_topic(&mut self, context: &mut Context, topic: &str) {
        let header = UnregisterTopicHeader::new(topic);
        let request = Call::<UnregisterTopic>::new(&header).to_frame(&Default::default()).unwrap();
        // The operator's connection is gone before there can be a reply.
        if let Ok(conn) = self.machine.accept(context.now, "operator:1".parse().unwrap()) {
            assert_ne!(self.machine.bytes(context.now, conn, request.as_bytes()), 0);
            self.machine.closed(context.now, conn, "done");
        }
    }

    fn check(&self, routes: &Routes, _: &Disks) -> Result<(), String> {
        check_routes(routes, |topic| self.machine.registry().route(topic))
    }

    fn shut_down(&mut self, now: Time) {
        self.machine.shutdown(now);
    }

    fn has_stopped(&self) -> bool {
        self.has_stopped
    }

    fn accept(&mut self, now: Time, _: u16, peer: Address) -> Option<ConnId> {
        self.machine.accept(now, peer).ok()
    }
}
