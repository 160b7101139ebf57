//! What a pool does with the driver's news of its sockets.

use bytes::Bytes;

use super::Pool;
use crate::machine::{ConnId, Networked, Time};
use crate::transport::connection::State;
use crate::transport::{CloseReason, Event};

impl Networked for Pool {
    fn handle_connected(&mut self, now: Time, conn: ConnId) {
        self.input(now, |pool| pool.on_connected(conn));
    }

    fn handle_bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize {
        self.input(now, |pool| pool.on_bytes(conn, bytes, None))
    }

    fn handle_shared_bytes(&mut self, now: Time, conn: ConnId, bytes: &Bytes) -> usize {
        self.input(now, |pool| pool.on_bytes(conn, bytes, Some(bytes)))
    }

    fn handle_written(&mut self, now: Time, conn: ConnId, count: usize) {
        self.input(now, |pool| pool.on_written(conn, count));
    }

    fn handle_closed(&mut self, now: Time, conn: ConnId, cause: &str) {
        self.input(now, |pool| match pool.state(conn) {
            Some(State::Connecting) => pool.remove(conn, CloseReason::ConnectFailed(cause.into())),
            Some(State::Open | State::Accepted) => pool.remove(conn, CloseReason::Lost(cause.into())),
            None => pool.stats.stale_inputs += 1,
        });
    }

    fn wants_read(&self, conn: ConnId) -> bool {
        // Bytes for a connection that has ended are taken and dropped, so that no driver waits with them.
        self.connections.get(&conn).is_none_or(|it| it.inbound.len() < self.config.max_inbound)
    }
}

impl Pool {
    fn on_connected(&mut self, conn: ConnId) {
        let now = self.now();
        let Some(connection) = self.connections.get_mut(&conn).filter(|it| it.state == State::Connecting)
        else {
            self.stats.stale_inputs += 1;
            return;
        };
        connection.state = State::Open;
        connection.last_active = now;
        self.connection_timers.reset(&mut connection.timer, now + self.config.idle_timeout, conn);
        self.writable.push_back(conn);
        self.events.push_back(Event::Connected { conn, peer: connection.peer.clone() });
    }

    /// `owner` has the same bytes, if frames may share them.
    fn on_bytes(&mut self, conn: ConnId, bytes: &[u8], owner: Option<&Bytes>) -> usize {
        if self.state(conn).is_none() {
            self.stats.stale_inputs += 1;
            return bytes.len();
        }
        let mut rest = bytes;
        while !rest.is_empty() && self.wants_read(conn) {
            self.read_frame(conn, &mut rest, owner);
        }
        self.await_turn(conn);
        self.recount_and_evict(conn);
        let taken = bytes.len() - rest.len();
        self.stats.bytes_read += taken as u64;
        taken
    }

    fn read_frame(&mut self, conn: ConnId, input: &mut &[u8], owner: Option<&Bytes>) {
        let now = self.now();
        let Some(connection) = self.connections.get_mut(&conn) else {
            // An earlier frame of the same read has ended the connection.
            *input = &[];
            return;
        };
        connection.last_active = now;
        connection.last_read = now;
        connection.silent_since = None;
        match connection.reader.read(input, owner, self.config.format.max_frame_len) {
            Ok(None) => {}
            Ok(Some(frame)) if frame.flags().is_response() => self.match_reply(conn, frame),
            Ok(Some(frame)) => {
                connection.inbound.push(frame);
                self.stats.inbound += 1;
            }
            Err(error) => self.hang_up(conn, CloseReason::BadFrame(error)),
        }
    }

    fn on_written(&mut self, conn: ConnId, count: usize) {
        let now = self.now();
        let Some(connection) = self.connections.get_mut(&conn) else {
            self.stats.stale_inputs += 1;
            return;
        };
        let count = connection.writer.mark_written(count);
        if count > 0 {
            connection.last_active = now;
            if connection.writer.backlog() > 0 {
                connection.last_drained = Some(now);
            }
        }
        self.stats.bytes_written += count;
        let has_oneways = connection.writer.has_oneways();
        // Only on an accepted connection does the backlog count as held, or hold requests back.
        if connection.state == State::Accepted {
            self.recount(conn);
            self.await_turn(conn);
        }
        // The last request of a retired connection closes it, so it is looked up each time.
        while has_oneways
            && let Some(connection) = self.connections.get_mut(&conn)
            && let Some(id) = connection.writer.pop_written_oneway()
        {
            self.finish_oneway(id);
        }
    }
}
