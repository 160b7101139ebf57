//! The driver, with a `Pool` at each end of real sockets.

#[cfg(feature = "tls")]
#[path = "../certificates/mod.rs"]
mod certificates;
mod sockets;
#[cfg(feature = "tls")]
mod tls;

use std::collections::BTreeMap;
use std::time::Duration;

use rocketmq_wire_tokio::driver::{Driver, Output};
use rocketmq_wire_tokio::wire::address::Address;
use rocketmq_wire_tokio::wire::code::{RequestCode, ResponseCode};
use rocketmq_wire_tokio::wire::frame::{Envelope, Format, Frame};
use rocketmq_wire_tokio::wire::machine::Time;
use rocketmq_wire_tokio::wire::transport::{Config, Event, Pool};
use tokio::net::TcpListener;

const PATIENCE: Duration = Duration::from_secs(60);

fn new_driver() -> Driver<Pool> {
    Driver::new(Pool::new(Config::default(), Time::ZERO).unwrap())
}

async fn bind() -> (TcpListener, Address) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().into();
    (listener, address)
}

fn request(body: &[u8]) -> Frame {
    Envelope::request(RequestCode(9000), Format::default()).to_frame(&(), body).unwrap()
}

/// Answers each request with its own body.
async fn echo(mut driver: Driver<Pool>) {
    loop {
        if let Output::Event(Event::Request { conn, frame, .. }) = driver.next().await {
            let reply = Envelope::reply(&frame, ResponseCode::SUCCESS).to_frame(&(), frame.body()).unwrap();
            let now = driver.now();
            _ = driver.machine_mut().reply(now, conn, &reply);
        }
    }
}

/// Sends all at once, and gives the bodies of the replies in the same order, or the first failure.
async fn exchange(
    driver: &mut Driver<Pool>,
    to: &Address,
    bodies: &[Vec<u8>],
) -> Result<Vec<Vec<u8>>, String> {
    let now = driver.now();
    for body in bodies {
        driver.machine_mut().forward(now, to, &request(body), PATIENCE).unwrap();
    }
    let mut replies = BTreeMap::new();
    while replies.len() < bodies.len() {
        if let Output::Event(Event::Ended { id, outcome, .. }) = driver.next().await {
            replies.insert(id, outcome.map_err(|failure| failure.to_string())?.body().to_vec());
        }
    }
    Ok(replies.into_values().collect())
}

/// Some are far more than a socket takes at once, and there are more than one write has slices.
fn mixed_bodies() -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(1);
    let lens = Vec::from_iter((0..300).map(|n| if n % 100 == 50 { 5 << 20 } else { random.usize(..9000) }));
    let mut body = |len| {
        let mut body = vec![0; len];
        random.fill(&mut body);
        body
    };
    lens.into_iter().map(&mut body).collect()
}
