//! The cap on what peers make a pool hold, over all connections.

use super::Pool;
use crate::machine::ConnId;
use crate::transport::CloseReason;

impl Pool {
    /// Brings the total up to date after a connection's buffers have changed.
    pub(super) fn recount(&mut self, conn: ConnId) {
        if let Some(connection) = self.connections.get_mut(&conn) {
            self.buffered -= connection.counted;
            connection.counted = connection.held();
            self.buffered += connection.counted;
        }
    }

    /// Like [`recount`](Self::recount), after they have grown. Closes connections until the total is within the cap.
    ///
    /// Ceasing to read would not do: unfinished frames would then never finish, and never free their room.
    pub(super) fn recount_and_evict(&mut self, conn: ConnId) {
        self.recount(conn);
        let cap = self.config.buffer_cap();
        while self.buffered > cap {
            // Over the cap some connection holds more than its even share, and one that holds less is never closed.
            let share = cap / self.connections.len();
            let holders = self.connections.iter().filter(|(_, connection)| connection.counted > share);
            let Some((stalest, _)) = holders.min_by_key(|(_, connection)| connection.last_active) else {
                return debug_assert!(false, "the total is not the sum of its parts");
            };
            self.hang_up(stalest, CloseReason::Evicted);
        }
    }
}
