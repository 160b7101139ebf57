use core::fmt;

/// The name of one connection of one machine. It is never used again; a reconnect gets a new one.
///
/// Two machines may use the same numbers. To run both on one driver, put them in a [`Pair`](super::Pair).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnId(u64);

impl ConnId {
    /// For machines of your own, and for drivers that keep ids as numbers.
    pub const fn from_u64(number: u64) -> Self {
        Self(number)
    }

    /// The id as a number. Numbers are small, and rise.
    pub const fn as_u64(self) -> u64 {
        self.0
    }
}

impl fmt::Display for ConnId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The ids that a machine has yet to give out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ConnIds {
    next: u64,
    step: u64,
}

impl ConnIds {
    /// The ids from 1 on.
    pub const ALL: Self = Self::share(0, 1);

    /// The ids that leave `part` when divided by `parts`. Machines with different shares never issue the same.
    pub const fn share(part: u64, parts: u64) -> Self {
        Self { next: parts + part, step: parts }
    }

    pub fn issue(&mut self) -> ConnId {
        let conn = ConnId(self.next);
        self.next += self.step;
        conn
    }

    /// Whether an id is of this share, issued or not.
    pub fn owns(self, conn: ConnId) -> bool {
        conn.0 % self.step == self.next % self.step
    }
}
