//! What a pool does with facts about its sockets.

use super::connection::State;
use super::pool::Timer;
use super::{CloseReason, Event, Pool};
use crate::machine::{ConnId, Networked, Time};

impl Networked for Pool {
    fn handle_connected(&mut self, now: Time, conn: ConnId) {
        self.input(now, |pool| {
            let Some(connection) = pool.connections.get_mut(&conn).filter(|it| it.state == State::Connecting)
            else {
                pool.stats.stale_inputs += 1;
                return;
            };
            (connection.state, connection.last_active) = (State::Open, pool.clock.now());
            let idle_at = connection.last_active + pool.config.idle_timeout;
            pool.timers.reset(&mut connection.timer, idle_at, Timer::Connection(conn));
            pool.writable.insert(conn);
            pool.events.push_back(Event::Connected { conn, peer: connection.peer.clone() });
        });
    }

    fn handle_bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize {
        self.input(now, |pool| {
            if pool.state(conn).is_none() {
                pool.stats.stale_inputs += 1;
                return bytes.len();
            }
            let mut rest = bytes;
            while !rest.is_empty() && pool.wants_read(conn) {
                pool.read_frame(conn, &mut rest);
            }
            pool.stats.bytes_read += (bytes.len() - rest.len()) as u64;
            bytes.len() - rest.len()
        })
    }

    fn handle_written(&mut self, now: Time, conn: ConnId, count: usize) {
        self.input(now, |pool| {
            let Some(connection) = pool.connections.get_mut(&conn) else {
                pool.stats.stale_inputs += 1;
                return;
            };
            let count = connection.note_written(count);
            if count > 0 {
                connection.last_active = pool.clock.now();
            }
            pool.stats.bytes_written += count;
            pool.readable.extend(connection.inbound.front().map(|_| conn));
            while let Some(id) = pool.connections.get_mut(&conn).and_then(|it| it.pop_written_oneway()) {
                pool.finish_oneway(id);
            }
        });
    }

    fn handle_closed(&mut self, now: Time, conn: ConnId, cause: &str) {
        self.input(now, |pool| match pool.state(conn) {
            Some(State::Connecting) => pool.remove(conn, CloseReason::ConnectFailed(cause.into())),
            Some(_) => pool.remove(conn, CloseReason::Lost(cause.into())),
            None => pool.stats.stale_inputs += 1,
        });
    }

    fn wants_read(&self, conn: ConnId) -> bool {
        // Bytes for a connection that has ended are taken and dropped, so that no driver waits with them.
        self.connections.get(&conn).is_none_or(|it| it.inbound.len() < self.config.max_inbound)
    }
}

impl Pool {
    fn read_frame(&mut self, conn: ConnId, input: &mut &[u8]) {
        let Some(connection) = self.connections.get_mut(&conn) else { return *input = &[] };
        (connection.last_active, connection.owing_since) = (self.clock.now(), None);
        match connection.read(input, self.config.format.max_frame_len) {
            Ok(None) => {}
            Ok(Some(frame)) if frame.flags().is_response() => self.match_reply(conn, frame),
            Ok(Some(frame)) => {
                connection.inbound.push_back(frame);
                self.readable.insert(conn);
                self.stats.inbound += 1;
            }
            Err(error) => self.hang_up(conn, CloseReason::BadFrame(error)),
        }
    }
}
