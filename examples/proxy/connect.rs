//! Connecting on tokio.

use std::io;

use rocketmq_wire::address::Address;
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use crate::drivers::resolve::{attempt_delay, resolve};

/// Connects to whichever address of a host answers first. It has no time limit: dropping it ends every attempt.
pub async fn connect(to: Address) -> io::Result<TcpStream> {
    let (sender, resolved) = oneshot::channel();
    resolve(&to, move |targets| _ = sender.send(targets));
    let mut untried = resolved.await.map_err(io::Error::other)??.into_iter();
    let delay = attempt_delay(untried.len());
    let mut attempts = JoinSet::new();
    let mut last_error = io::Error::other("the host has no address");
    loop {
        if let Some(target) = untried.next() {
            attempts.spawn(TcpStream::connect(target));
        }
        // The next address is tried when an attempt fails, or none has ended within the delay.
        tokio::select! {
            ended = attempts.join_next() => match ended.transpose()? {
                Some(Ok(stream)) => return Ok(stream),
                Some(Err(error)) => last_error = error,
                None => return Err(last_error),
            },
            () = tokio::time::sleep(delay), if untried.len() > 0 => {}
        }
    }
}
