//! Connecting to whichever address of a host answers first.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use rocketmq_wire::address::Address;
use tokio::net::{TcpStream, lookup_host};
use tokio::task::JoinSet;
use tokio::time::timeout;

/// It has no time limit: dropping it ends every attempt. A name is looked up on tokio's blocking threads.
pub(super) async fn dial(to: &Address) -> io::Result<TcpStream> {
    let targets = match to.socket_addr() {
        Some(target) => vec![target],
        None => lookup_host((to.host(), to.port())).await?.collect(),
    };
    super::without_delay(race(targets).await?)
}

async fn race(targets: Vec<SocketAddr>) -> io::Result<TcpStream> {
    // RFC 8305's 250 ms, or less, so that all are tried within a second.
    let delay = Duration::from_secs(1).div_f64(targets.len().max(4) as f64);
    let mut untried = targets.into_iter();
    let mut attempts = JoinSet::new();
    let mut last_error = io::Error::other("the host has no address");
    loop {
        if let Some(target) = untried.next() {
            attempts.spawn(TcpStream::connect(target));
        }
        // The next address is tried when an attempt fails, or none has ended within the delay.
        let Ok(ended) = timeout(delay, attempts.join_next()).await else { continue };
        match ended.transpose()? {
            Some(Ok(stream)) => return Ok(stream),
            Some(Err(error)) => last_error = error,
            None => return Err(last_error),
        }
    }
}

/// No name is sure to have several addresses, so this is not tested through a driver.
#[cfg(all(test, target_os = "linux"))]
mod tests {
    use tokio::net::{TcpListener, TcpSocket};

    use super::*;

    #[tokio::test]
    async fn a_silent_and_a_dead_address_do_not_keep_a_live_one_from_being_tried() {
        let bound = || {
            let socket = TcpSocket::new_v4().unwrap();
            socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
            socket
        };
        // Linux answers no connect while a listener's queue is full.
        let silent = bound().listen(0).unwrap();
        let _queued = TcpStream::connect(silent.local_addr().unwrap()).await.unwrap();
        let dead = bound();
        let live = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let targets = [silent.local_addr(), dead.local_addr(), live.local_addr()].map(Result::unwrap);
        assert_eq!(race(targets.into()).await.unwrap().peer_addr().unwrap(), targets[2]);
        assert_eq!(race(vec![targets[1]]).await.unwrap_err().kind(), io::ErrorKind::ConnectionRefused);
    }
}
