//! A `ControlledBroker` on a thread, with a log in memory. It stores what producers send to the one queue.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use rocketmq_wire::broker::{HaListener, Identity, Topics};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::controlled::{Action, Config, ControlledBroker, Event, Role, Saved};
use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::send::{SendMessage, SendReplyHeader};
use rocketmq_wire::protocol::{BrokerId, Received};
use support::disk::Disk;
use support::drivers::blocking::Driver;
use support::drivers::{Output, wall_clock};
use support::ports::free_port;

use super::TOPIC;

#[derive(Default)]
pub struct State {
    pub disk: Disk,
    /// Whether appends are lost, so that the master gets ahead.
    pub is_stalled: bool,
    pub has_topic: bool,
}

pub struct OurBroker {
    pub address: String,
    pub state: Arc<Mutex<State>>,
    shut_down: Box<dyn Fn()>,
    thread: JoinHandle<()>,
}

impl OurBroker {
    pub fn start(list: &str, controllers: &str) -> Self {
        let port = free_port();
        let address = format!("127.0.0.1:{port}");
        let config =
            Config::default().name_servers(list.parse().unwrap()).controllers(controllers.parse().unwrap());
        let identity =
            Identity::new("DefaultCluster", "broker-a", BrokerId::MASTER, address.parse().unwrap());
        let saved = Saved::new(Topics::new(wall_clock(), []));
        let mut driver =
            Driver::new(ControlledBroker::new(config, identity, saved, Time::ZERO, wall_clock()).unwrap())
                .unwrap();
        let listener = |port| TcpListener::bind(("127.0.0.1", port)).unwrap();
        driver.listen(listener(port), ()).unwrap();
        driver.listen(listener(port - 2), ()).unwrap();
        driver.listen(listener(port + 1), HaListener).unwrap();
        let remote = driver.remote();
        let shut_down = Box::new(move || remote(Box::new(|driver| driver.machine.shutdown(driver.now()))));
        let state = Arc::<Mutex<State>>::default();
        let thread = thread::spawn({
            let state = state.clone();
            move || serve(driver, &state)
        });
        Self { address, state, shut_down, thread }
    }

    pub fn log(&self) -> Vec<u8> {
        self.state.lock().unwrap().disk.log.clone()
    }

    pub fn shutdown(self) {
        (self.shut_down)();
        self.thread.join().unwrap();
    }
}

fn serve(mut driver: Driver<ControlledBroker>, state: &Mutex<State>) {
    let mut waiting = BTreeMap::new();
    loop {
        let output = driver.next().unwrap();
        let now = driver.now();
        let broker = &mut driver.machine;
        let state = &mut *state.lock().unwrap();
        state.has_topic = broker.topics().table().get(TOPIC).is_some();
        match output {
            Output::Action(Action::Append(_)) if state.is_stalled => {}
            Output::Action(action) => state.disk.perform(broker, now, action),
            Output::Event(Event::Request { conn, frame, .. }) => {
                match Received::<SendMessage>::read(&frame) {
                    Ok(send) if broker.role() == Role::Master => {
                        let reply = store(&mut state.disk, &send);
                        broker.set_log(now, state.disk.range());
                        waiting.insert(
                            broker.wait_for(now, state.disk.range().end).unwrap(),
                            (conn, frame.clone(), reply),
                        );
                    }
                    _ => broker.pool_mut().refuse(
                        now,
                        conn,
                        &frame,
                        ResponseCode::SERVICE_NOT_AVAILABLE,
                        "not here",
                    ),
                }
            }
            Output::Event(Event::Replicated { id, outcome, .. }) => {
                let (conn, request, reply) = waiting.remove(&id).unwrap();
                match outcome {
                    Ok(()) => _ = broker.pool_mut().reply(now, conn, &reply),
                    Err(error) => broker.pool_mut().refuse(
                        now,
                        conn,
                        &request,
                        ResponseCode::SYSTEM_ERROR,
                        error.to_string(),
                    ),
                }
            }
            Output::Event(Event::Stopped) => return,
            Output::Event(Event::Transport(_)) => {}
            Output::Event(event) => println!("ours: {event:?}"),
        }
    }
}

fn store(disk: &mut Disk, send: &Received<'_, SendMessage>) -> Frame {
    let mut message = StoredMessage::new(TOPIC);
    message.queue_offset =
        StoredMessage::read_all(&disk.log).flatten().filter(|it| it.topic == TOPIC).count() as i64;
    message.commit_log_offset = disk.log.len() as i64;
    message.stored_at = wall_clock();
    message.set_stored_body(send.frame.body());
    message.encode(&mut disk.log).unwrap();
    send.answer(&SendReplyHeader::new(message.offset_id().to_string()), &()).unwrap()
}
