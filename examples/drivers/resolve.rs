//! The addresses of a host, and the pace at which a driver tries them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use rocketmq_wire::address::Address;

type Callback = Box<dyn FnOnce(io::Result<Vec<SocketAddr>>) + Send>;

/// Who waits for each lookup that is under way. They share it, so threads do not pile up while DNS hangs.
static WAITING: Mutex<BTreeMap<Address, Vec<Callback>>> = Mutex::new(BTreeMap::new());

/// Calls `done` exactly once, on any thread. Looking up a name blocks, so that gets a thread of its own.
pub fn resolve(address: &Address, done: impl FnOnce(io::Result<Vec<SocketAddr>>) + Send + 'static) {
    if let Some(target) = address.socket_addr() {
        return done(Ok(vec![target]));
    }
    let mut waiting = WAITING.lock().unwrap_or_else(PoisonError::into_inner);
    match waiting.entry(address.clone()) {
        Entry::Occupied(mut lookup) => lookup.get_mut().push(Box::new(done)),
        Entry::Vacant(lookup) => {
            let address = address.clone();
            // The thread needs the lock to finish, so it finds its entry however quick it is.
            match thread::Builder::new().spawn(move || look_up(&address)) {
                Ok(_) => {
                    lookup.insert(vec![Box::new(done)]);
                }
                Err(error) => done(Err(io::Error::other(format!("no thread to look up the name: {error}")))),
            }
        }
    }
}

fn look_up(address: &Address) {
    let targets = (address.host(), address.port()).to_socket_addrs().map(Vec::from_iter);
    let waiting = WAITING.lock().unwrap_or_else(PoisonError::into_inner).remove(address);
    for done in waiting.unwrap_or_default() {
        done(match &targets {
            Ok(targets) => Ok(targets.clone()),
            Err(error) => Err(io::Error::new(error.kind(), error.to_string())),
        });
    }
}

/// How long a silent address has before the next one is tried beside it.
///
/// That is RFC 8305's 250 ms, or less, so that all of a host's addresses are tried within a second.
pub fn attempt_delay(addresses: usize) -> Duration {
    Duration::from_secs(1).div_f64(addresses.max(4) as f64)
}
