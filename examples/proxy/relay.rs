//! Passes frames between a client and its server. Each client has a connection of its own, so opaques pass unchanged.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use rocketmq_wire::bytes::{Buf, Bytes, BytesMut};
use rocketmq_wire::frame::{Decoder, Frame};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::task;
use tokio::time::timeout;

use super::budget::{Account, Charge};
use super::connect::connect;
use super::rewrite;
use crate::drivers::{Result, proxy_header};
use crate::{Proxy, Server};

/// Clients have given up long before.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long one direction goes on after the other has ended. A broker may hold a pull for half of that.
const LINGER: Duration = Duration::from_secs(60);
const CHUNK_LEN: usize = 64 << 10;
/// About what keeping a request costs beside its bytes.
const REQUEST_OVERHEAD: usize = 512;

/// Runs until both directions have ended, or either fails.
pub async fn run(proxy: &Rc<Proxy>, mut client: TcpStream, server: &Server, account: &Account) -> Result {
    let connected = timeout(CONNECT_TIMEOUT, connect(server.address.clone())).await;
    let mut upstream = match connected.unwrap_or_else(|_| Err(ErrorKind::TimedOut.into())) {
        Ok(upstream) => upstream,
        // Every client would say the same.
        Err(error) => {
            server.unreachable.report(format_args!("{}: {error}", server.address));
            return Ok(());
        }
    };
    client.set_nodelay(true)?;
    upstream.set_nodelay(true)?;
    let (from_client, to_client) = client.split();
    let (from_server, to_server) = upstream.split();

    let relay = Relay { proxy, account, lookups: RefCell::default() };
    let mut requests = pin!(relay.pass_requests(Reader::new(from_client, account), to_server));
    let mut replies = pin!(relay.pass_replies(Reader::new(from_server, account), to_client));
    let both = async {
        let second = tokio::select! {
            first = &mut requests => {
                first?;
                timeout(LINGER, replies).await
            }
            first = &mut replies => {
                first?;
                timeout(LINGER, requests).await
            }
        };
        second.unwrap_or(Ok(()))
    };
    tokio::select! {
        // An evicted connection must buffer no more, since its bytes are no longer counted.
        biased;
        () = account.evicted() => Err("the limit --max-buffered has been reached".into()),
        result = both => result,
    }
}

struct Relay<'a> {
    proxy: &'a Rc<Proxy>,
    account: &'a Account,
    /// The open requests whose replies will be rewritten, by opaque.
    lookups: RefCell<BTreeMap<i32, (Frame, Charge<'a>)>>,
}

impl Relay<'_> {
    async fn pass_requests(&self, mut from: Reader<'_>, mut to: WriteHalf<'_>) -> Result {
        from.skip_proxy_header().await?;
        while let Some(frame) = from.next_frame().await? {
            if rewrite::is_lookup(&frame) {
                // A copy, since the frame itself would keep the whole buffer alive.
                let request = Frame::parse(Bytes::copy_from_slice(frame.as_bytes()))?;
                let charge = self.account.charge(request.as_bytes().len() + REQUEST_OVERHEAD);
                self.lookups.borrow_mut().insert(request.opaque(), (request, charge));
            }
            to.write_all(frame.as_bytes()).await?;
        }
        // This fails if the peer has gone, which the other direction finds out.
        _ = to.shutdown().await;
        Ok(())
    }

    async fn pass_replies(&self, mut from: Reader<'_>, mut to: WriteHalf<'_>) -> Result {
        while let Some(frame) = from.next_frame().await? {
            let Some(request) = self.take_lookup_of(&frame) else {
                to.write_all(frame.as_bytes()).await?;
                continue;
            };
            let rewritten = rewrite::reply(self.proxy, &request, frame)?;
            let _charge = self.account.charge(rewritten.as_bytes().len());
            to.write_all(rewritten.as_bytes()).await?;
            // Rewriting can be slow, so other connections get a turn.
            task::yield_now().await;
        }
        _ = to.shutdown().await;
        Ok(())
    }

    fn take_lookup_of(&self, reply: &Frame) -> Option<Frame> {
        // A server's own requests have opaques of their own.
        if !reply.flags().is_response() {
            return None;
        }
        self.lookups.borrow_mut().remove(&reply.opaque()).map(|(request, _)| request)
    }
}

/// The frames of one direction. Each is charged for until the next is asked for.
struct Reader<'a> {
    stream: ReadHalf<'a>,
    decoder: Decoder,
    input: BytesMut,
    /// Whether bytes have been taken off `input`, whose allocation may thus be far larger than what is left.
    has_slack: bool,
    account: &'a Account,
    /// For the allocation of `input`, which its frames share.
    charge: Option<Charge<'a>>,
}

impl<'a> Reader<'a> {
    fn new(stream: ReadHalf<'a>, account: &'a Account) -> Self {
        Self {
            stream,
            decoder: Decoder::new(),
            input: BytesMut::new(),
            has_slack: false,
            account,
            charge: None,
        }
    }

    async fn skip_proxy_header(&mut self) -> io::Result<()> {
        loop {
            if let Some(len) = proxy_header::len(&self.input) {
                self.input.advance(len);
                self.has_slack = true;
                return Ok(());
            }
            if self.read().await? == 0 {
                return Ok(());
            }
        }
    }

    /// `None` at the end of the stream.
    async fn next_frame(&mut self) -> Result<Option<Frame>> {
        loop {
            if let Some(frame) = self.decoder.decode(&mut self.input)? {
                self.has_slack = true;
                return Ok(Some(frame));
            }
            if self.has_slack {
                // A quiet connection keeps no buffer. What is left came with the last read, so the copy is small.
                self.input = BytesMut::from(&self.input[..]);
                self.has_slack = false;
                self.update_charge();
            }
            if self.read().await? == 0 {
                return Ok(None);
            }
        }
    }

    async fn read(&mut self) -> io::Result<usize> {
        // A socket that always has more must not starve the others.
        task::yield_now().await;
        loop {
            self.stream.readable().await?;
            let mut chunk = [0; CHUNK_LEN];
            match self.stream.try_read(&mut chunk) {
                Ok(count) => {
                    self.input.extend_from_slice(&chunk[..count]);
                    self.update_charge();
                    return Ok(count);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn update_charge(&mut self) {
        // The old charge goes first, or for a moment both would count.
        self.charge = None;
        self.charge = Some(self.account.charge(self.input.capacity()));
    }
}
