//! Runs any machine in one tokio task, with another for each socket. It knows nothing of the protocol.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use rocketmq_wire::address::Address;
use rocketmq_wire::bytes::{Buf, Bytes, BytesMut};
use rocketmq_wire::machine::{ConnId, Io, Networked, Step, Time};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{AbortHandle, JoinSet};

use super::Output;
use super::resolve::{attempt_delay, resolve};

/// What a socket's task tells the driver.
enum Input {
    Connected,
    /// The task reads on when the sender is dropped, so a machine that is full slows its peer down.
    Read(Bytes, oneshot::Sender<()>),
    Written(usize),
    Closed(io::Error),
}

pub struct Driver<M> {
    pub machine: M,
    origin: Instant,
    sockets: BTreeMap<ConnId, Socket>,
    /// What the machine has not taken of each socket's last read, and the sender that keeps its task from reading on.
    untaken: BTreeMap<ConnId, (Bytes, oneshot::Sender<()>)>,
    to_driver: mpsc::UnboundedSender<(ConnId, Input)>,
    from_tasks: mpsc::UnboundedReceiver<(ConnId, Input)>,
}

/// The machine caps what it hands out unwritten, so the channel needs no bound.
struct Socket {
    unwritten: mpsc::UnboundedSender<Bytes>,
    task: AbortHandle,
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl<M: Networked> Driver<M> {
    /// Takes over a machine that was made at [`Time::ZERO`].
    pub fn new(machine: M) -> Self {
        let (to_driver, from_tasks) = mpsc::unbounded_channel();
        Self {
            machine,
            origin: Instant::now(),
            sockets: BTreeMap::new(),
            untaken: BTreeMap::new(),
            to_driver,
            from_tasks,
        }
    }

    pub fn now(&self) -> Time {
        Time::ZERO + self.origin.elapsed()
    }

    /// Does the machine's IO until it has something else to say. Cancelling this loses nothing.
    pub async fn next(&mut self) -> Output<M> {
        loop {
            match self.machine.poll() {
                Step::Io(Io::Connect { conn, to }) => self.start(conn, connect(to)),
                Step::Io(Io::Send { conn, bytes }) => {
                    if let Some(socket) = self.sockets.get(&conn) {
                        // A task that has ended has reported why.
                        _ = socket.unwritten.send(bytes);
                    }
                }
                Step::Io(Io::Close { conn }) => _ = self.sockets.remove(&conn),
                Step::Do(action) => return Output::Action(action),
                Step::Note(event) => return Output::Event(event),
                Step::Idle { wake } => {
                    let has_taken = self.offer_untaken();
                    if !has_taken {
                        self.wait(wake).await;
                    }
                }
            }
        }
    }

    fn start(&mut self, conn: ConnId, connect: impl Future<Output = io::Result<TcpStream>> + Send + 'static) {
        let (unwritten, queue) = mpsc::unbounded_channel();
        let to_driver = self.to_driver.clone();
        let task = tokio::spawn(async move {
            let tell = |input| _ = to_driver.send((conn, input));
            let Err(error) = async { serve(connect.await?, queue, &tell).await }.await;
            tell(Input::Closed(error));
        });
        self.sockets.insert(conn, Socket { unwritten, task: task.abort_handle() });
    }

    async fn wait(&mut self, wake: Option<Time>) {
        let sleep = wake.map_or(Duration::MAX, |wake| wake - self.now());
        let mut next = tokio::time::timeout(sleep, self.from_tasks.recv()).await.ok().flatten();
        while let Some((conn, input)) = next {
            let now = self.now();
            match input {
                Input::Connected => self.machine.handle_connected(now, conn),
                Input::Read(bytes, go_on) => _ = self.untaken.insert(conn, (bytes, go_on)),
                Input::Written(count) => self.machine.handle_written(now, conn, count),
                Input::Closed(error) => {
                    self.sockets.remove(&conn);
                    self.machine.handle_closed(now, conn, &error.to_string());
                }
            }
            self.offer_untaken();
            next = self.from_tasks.try_recv().ok();
        }
        self.machine.handle_timeout(self.now());
    }

    /// Says whether the machine took anything.
    fn offer_untaken(&mut self) -> bool {
        let now = self.now();
        let mut took = false;
        self.untaken.retain(|&conn, (bytes, _)| {
            if self.machine.wants_read(conn) {
                bytes.advance(self.machine.handle_bytes(now, conn, bytes));
                took = true;
            }
            !bytes.is_empty()
        });
        took
    }
}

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

/// Reads and writes until either fails.
async fn serve(
    mut stream: TcpStream,
    mut queue: mpsc::UnboundedReceiver<Bytes>,
    tell: &impl Fn(Input),
) -> io::Result<std::convert::Infallible> {
    stream.set_nodelay(true)?;
    tell(Input::Connected);
    let (mut reader, mut writer) = stream.split();
    let read = async {
        let mut buffer = BytesMut::new();
        loop {
            buffer.reserve(64 << 10);
            if reader.read_buf(&mut buffer).await? == 0 {
                return Err(io::Error::other("closed by the peer"));
            }
            let (go_on, taken) = oneshot::channel();
            tell(Input::Read(buffer.split().freeze(), go_on));
            _ = taken.await;
        }
    };
    let write = async {
        loop {
            let mut bytes = queue.recv().await.ok_or(io::ErrorKind::BrokenPipe)?;
            while !bytes.is_empty() {
                tell(Input::Written(writer.write_buf(&mut bytes).await?));
            }
        }
    };
    tokio::select! { end = read => end, end = write => end }
}
