//! What a server adds to the blocking driver: listening, and stopping on a signal.

use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use rocketmq_wire::address::Address;
use rocketmq_wire::machine::{ConnId, Networked, Time};
use rocketmq_wire::transport::Refused;

use super::blocking::Driver;

impl<M: Networked + 'static> Driver<M> {
    /// Offers each connection of a listener to the machine, and closes it if the machine refuses.
    pub fn listen(
        &self,
        listener: TcpListener,
        accept: fn(&mut M, Time, Address) -> Result<ConnId, Refused>,
    ) {
        let remote = self.remote();
        thread::spawn(move || {
            loop {
                // An error here passes, as when the process is out of file descriptors.
                let Ok((stream, peer)) = listener.accept() else {
                    thread::sleep(Duration::from_millis(100));
                    continue;
                };
                remote(Box::new(move |driver| {
                    let now = driver.now();
                    if let Ok(conn) = accept(&mut driver.machine, now, peer.into()) {
                        driver.adopt(conn, Ok(stream));
                    }
                }));
            }
        });
    }

    /// Calls `stop` on Ctrl-C or SIGTERM.
    pub fn on_signal(&self, stop: fn(&mut M, Time)) -> Result<(), ctrlc::Error> {
        let remote = self.remote();
        ctrlc::set_handler(move || {
            remote(Box::new(move |driver| {
                let now = driver.now();
                stop(&mut driver.machine, now);
            }));
        })
    }
}
