//! TCP, as far as a machine can tell: ordered bytes, cut anywhere, with delay and a window.

use bytes::{Buf, BytesMut};
use rocketmq_wire::address::Address;
use rocketmq_wire::frame::Decoder;
use rocketmq_wire::machine::ConnId;

use crate::apps::{PORT, Role};
use crate::world::{Due, World};

/// How many written bytes may wait for their reader.
const WINDOW: usize = 8 << 10;

pub struct Link {
    /// The side that connected, and the side that accepted.
    pub sides: [Side; 2],
    port: u16,
    /// Bytes vanish, and neither side is told anything ever again.
    pub is_half_open: bool,
    /// Until when both sides read only a trickle.
    pub slow_until: u64,
    /// On the stream of a log, the slave's first report.
    opening: Option<usize>,
}

#[derive(Default)]
pub struct Side {
    pub node: usize,
    /// None while the connection waits to be accepted.
    conn: Option<ConnId>,
    pub is_closed: bool,
    /// What the driver holds, and what it has written that the other side has not taken.
    unwritten: BytesMut,
    on_the_wire: BytesMut,
    is_flowing: bool,
    /// The start of a request that it has taken, and how many whole ones it has taken since its last poll.
    unfinished: BytesMut,
    unpolled: usize,
}

impl World {
    pub fn delay(&mut self) -> u64 {
        let is_long = self.is_stormy() && self.random.u32(..100) < self.settings.long_delays;
        self.random.u64(1..if is_long { 1500 } else { 5 })
    }

    pub fn connect(&mut self, node: usize, life: u64, conn: ConnId, to: Address) {
        if self.nodes[node].starts != life || !self.nodes[node].sockets.contains_key(&conn) {
            return;
        }
        let host = self.host_of(&to);
        if self.is_cut(node, host) {
            return self.schedule(1000, Due::Connect { node, life, conn, to });
        }
        let has_left = match self.nodes[host].role {
            Role::Master(group) => self.disks.groups[group].master_address(group).host() != to.host(),
            _ => false,
        };
        if self.nodes[host].app.is_none() || has_left {
            self.nodes[node].sockets.remove(&conn);
            self.input(node, |app, context| app.machine().closed(context.now, conn, "refused"));
            return;
        }
        // The kernel completes the connect, even for a process that is frozen.
        let sides =
            [Side { node, conn: Some(conn), ..Side::default() }, Side { node: host, ..Side::default() }];
        self.nodes[node].sockets.insert(conn, Some((self.links.len(), 0)));
        self.links.push(Link { sides, port: to.port(), is_half_open: false, slow_until: 0, opening: None });
        self.stir(self.links.len() - 1, 0);
        self.input(node, |app, context| app.machine().connected(context.now, conn));
    }

    /// For a node that has been polled until idle, so that it has closed all that it has given up.
    pub fn check_connections(&mut self, node: usize) {
        let mut count = 0;
        for &(link, side) in self.nodes[node].sockets.values().flatten() {
            let taken = std::mem::take(&mut self.links[link].sides[side].unpolled);
            assert!(taken <= self.settings.max_inbound, "more requests are taken than the cap");
            count += usize::from(self.links[link].port == PORT);
        }
        assert!(count <= self.settings.max_connections, "more connections are open than the cap");
    }

    pub fn send(&mut self, node: usize, conn: ConnId, bytes: &[u8]) {
        self.note(node, format_args!("sends on {conn:?}: {}", describe(bytes)));
        self.trace.absorb(bytes);
        let (link, side) =
            self.nodes[node].sockets.get(&conn).copied().flatten().expect("a send on no open connection");
        self.check_listed(node, self.links[link].sides[1 - side].node);
        if let (Role::Slave(group), true) = (self.nodes[node].role, self.links[link].port != PORT) {
            self.check_report(group, link, u64::from_be_bytes(bytes.try_into().unwrap()) as usize);
        }
        let unwritten = &mut self.links[link].sides[side].unwritten;
        unwritten.extend_from_slice(bytes);
        // The frame that reaches the cap is the last to be taken, and none here has 2 KiB.
        assert!(
            unwritten.len() < self.settings.max_backlog + (2 << 10),
            "{} bytes are unwritten",
            unwritten.len()
        );
        self.stir(link, side);
    }

    /// The first report only says where to start. Any beyond it vouches for all bytes before.
    fn check_report(&mut self, group: usize, link: usize, end: usize) {
        let link = &mut self.links[link];
        let is_acknowledgement = end > *link.opening.get_or_insert(end);
        let disk = &self.disks.groups[group];
        // A master loses bytes only while it is down, which closes its side.
        if is_acknowledgement && !link.sides[1].is_closed {
            let is_true = disk.master_log.bytes.get(..end) == Some(&disk.slave_log.bytes[..end]);
            assert!(is_true, "the slave acknowledges bytes that are not its master's");
        }
    }

    pub fn close(&mut self, node: usize, conn: ConnId) {
        self.note(node, format_args!("closes {conn:?}"));
        if let Some((link, side)) = self.nodes[node].sockets.remove(&conn).flatten() {
            self.shut(link, side);
        }
    }

    /// Closes one side. What it has written still arrives, and then the other side learns of it.
    pub fn shut(&mut self, link: usize, side: usize) {
        let closed = &mut self.links[link].sides[side];
        (closed.is_closed, closed.unwritten) = (true, BytesMut::new());
        self.stir(link, side);
    }

    /// Tells one side that the connection has ended.
    pub fn sever(&mut self, link: usize, side: usize, cause: &str) {
        let Side { node, conn, is_closed, .. } = self.links[link].sides[side];
        self.shut(link, side);
        if let Some(conn) = conn.filter(|_| !is_closed) {
            self.nodes[node].sockets.remove(&conn);
            self.input(node, |app, context| app.machine().closed(context.now, conn, cause));
        }
    }

    /// Loses what is on the wire, and has each side told as soon as it can be.
    pub fn reset(&mut self, link: usize) {
        for side in 0..2 {
            self.links[link].sides[side].on_the_wire.clear();
        }
        match (0..2).find(|&side| !self.is_frozen(self.links[link].sides[side].node)) {
            Some(side) => self.sever(link, side, "reset"),
            None => self.links[link].is_half_open = true,
        }
    }

    pub fn flow(&mut self, link: usize, from: usize) {
        let [writer, reader] = [from, 1 - from].map(|side| self.links[link].sides[side].node);
        self.links[link].sides[from].is_flowing = false;
        let wrote = !self.is_frozen(writer) && self.write(link, from);
        let Link { sides, is_half_open, .. } = &mut self.links[link];
        let is_heard = !(*is_half_open || sides[1 - from].is_closed);
        if !is_heard {
            sides[from].on_the_wire.clear();
        }
        let read =
            is_heard && !self.is_frozen(reader) && !self.is_cut(writer, reader) && self.read(link, from);

        let sides = &self.links[link].sides;
        let has_news =
            sides[from].is_closed || sides[1 - from].conn.is_none() || !sides[from].on_the_wire.is_empty();
        if !sides[from].unwritten.is_empty() || is_heard && has_news && !sides[1 - from].is_closed {
            let after =
                if self.now < self.links[link].slow_until || !(wrote || read) { 200 } else { self.delay() };
            self.links[link].sides[from].is_flowing = true;
            self.schedule(after, Due::Flow { link, from });
        }
    }

    fn stir(&mut self, link: usize, from: usize) {
        if !std::mem::replace(&mut self.links[link].sides[from].is_flowing, true) {
            let after = self.delay();
            self.schedule(after, Due::Flow { link, from });
        }
    }

    fn is_cut(&self, a: usize, b: usize) -> bool {
        self.partitions.get(&(a.min(b), a.max(b))).is_some_and(|until| self.now < *until)
    }

    /// All of so many bytes, or in the storm sometimes a part.
    fn cut(&mut self, len: usize) -> usize {
        if len > 0 && self.is_stormy() && self.random.u32(..100) < self.settings.cuts {
            self.random.usize(1..=len)
        } else {
            len
        }
    }

    fn write(&mut self, link: usize, from: usize) -> bool {
        let side = &self.links[link].sides[from];
        let count = self.cut(side.unwritten.len().min(WINDOW.saturating_sub(side.on_the_wire.len())));
        let Side { node, conn: Some(conn), unwritten, on_the_wire, .. } = &mut self.links[link].sides[from]
        else {
            return false;
        };
        on_the_wire.extend_from_slice(&unwritten.split_to(count));
        let node = *node;
        let conn = *conn;
        count > 0
            && self.input(node, |app, context| app.machine().written(context.now, conn, count)).is_some()
    }

    fn read(&mut self, link: usize, from: usize) -> bool {
        let Side { node, conn, .. } = self.links[link].sides[1 - from];
        let Some(conn) = conn else { return self.accept(link) };
        let side = &self.links[link].sides[from];
        if side.on_the_wire.is_empty() && side.is_closed {
            self.sever(link, 1 - from, "closed by the peer");
            return true;
        }
        let trickle = if self.now < self.links[link].slow_until { 40 } else { usize::MAX };
        let count = self.cut(side.on_the_wire.len().min(trickle));
        if count == 0 || !self.nodes[node].app.as_mut().is_some_and(|app| app.machine().would_read(conn)) {
            return false;
        }
        let bytes = self.links[link].sides[from].on_the_wire[..count].to_vec();
        let taken =
            self.input(node, |app, context| app.machine().bytes(context.now, conn, &bytes)).unwrap_or(0);
        assert_ne!(taken, 0, "{} wants to read, and takes nothing", self.nodes[node].name);
        self.links[link].sides[from].on_the_wire.advance(taken);
        if from == 0 && self.links[link].port == PORT {
            let Side { unfinished, unpolled, .. } = &mut self.links[link].sides[1];
            unfinished.extend_from_slice(&bytes[..taken]);
            *unpolled += std::iter::from_fn(|| Decoder::new().decode(unfinished).unwrap()).count();
        }
        true
    }

    fn accept(&mut self, link: usize) -> bool {
        let Link { sides: [caller, callee], port, .. } = &self.links[link];
        let peer = self.nodes[caller.node].role.address().with_port(40_000);
        let node = callee.node;
        let port = *port;
        match self.input(node, |app, context| app.accept(context.now, port, peer)).flatten() {
            Some(conn) => {
                assert!(
                    self.nodes[node].sockets.insert(conn, Some((link, 1))).is_none(),
                    "{conn:?} is used again"
                );
                self.links[link].sides[1].conn = Some(conn);
            }
            None => self.shut(link, 1),
        }
        true
    }
}

fn describe(bytes: &[u8]) -> impl std::fmt::Display {
    struct Lazy<'a>(&'a [u8]);
    impl std::fmt::Display for Lazy<'_> {
        fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            let mut decoder = Decoder::new();
            let mut rest = BytesMut::from(self.0);
            while let Ok(Some(frame)) = decoder.decode(&mut rest) {
                write!(
                    f,
                    "{} #{}, ",
                    frame.request_code().map_or(format!("reply {}", frame.code()), |code| code.to_string()),
                    frame.opaque()
                )?;
            }
            write!(f, "{} bytes", self.0.len())
        }
    }
    Lazy(bytes)
}
