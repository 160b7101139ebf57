//! Both drivers, with more to write than a socket takes at once. `produce` never has that: its dots compress.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use rocketmq_wire::client::send::{self, Outgoing};
use rocketmq_wire::client::{Client, Config, Event};
use rocketmq_wire::code::RequestCode;
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::Message;
use support::drivers::{Output, blocking, wall_clock};

use crate::mocks::{accept, converse, listen, name_server};

/// Each has a pattern that shows any piece which is lost, repeated or out of place.
///
/// Making them is slow, so do it before a driver's clock starts.
fn bodies() -> [Vec<u8>; 3] {
    [1, 2, 3].map(|first: u32| Vec::from_iter((first..first + (1 << 20)).flat_map(u32::to_be_bytes)))
}

/// A client that has been given the bodies to send, and those that arrive at a broker which is slow to start reading.
fn client(bodies: &[Vec<u8>]) -> (Client, Receiver<Bytes>) {
    let (sender, arrived) = mpsc::channel();
    let broker = listen(move |stream| {
        thread::sleep(Duration::from_millis(300));
        converse(stream, |request| {
            if request.request_code() == Some(RequestCode::SEND_MESSAGE_V2) {
                sender.send(request.body_bytes()).unwrap();
            }
            [accept(request)]
        })
    });
    let config = Config::default().name_servers(name_server(&broker, 1).parse().unwrap());
    let mut client =
        Client::new(config.send(send::Config::default().compression(None)), Time::ZERO, 1).unwrap();
    for body in bodies {
        client.send(Time::ZERO, wall_clock(), Outgoing::message("orders", &Message::new(body))).unwrap();
    }
    (client, arrived)
}

fn is_sent(output: Output<Client>) -> bool {
    let Output::Event(Event::Sent { outcome, .. }) = output else { return false };
    assert_eq!(outcome.unwrap().tries, 1);
    true
}

#[test]
fn the_blocking_driver_writes_every_byte_in_order() {
    let bodies = bodies();
    let (client, arrived) = client(&bodies);
    let mut driver = blocking::Driver::new(client).unwrap();
    for body in bodies {
        while !is_sent(driver.next().unwrap()) {}
        assert!(arrived.try_recv().unwrap() == body);
    }
}
