use core::fmt;
use core::marker::PhantomData;

use crate::frame::Frame;
use crate::protocol::{ReadError, Reply, Request};

/// The name of one request of one machine. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(u64);

impl RequestId {
    /// For machines of your own that take requests.
    pub const fn from_u64(number: u64) -> Self {
        Self(number)
    }

    /// The id as a number. A machine's ids rise.
    pub const fn as_u64(self) -> u64 {
        self.0
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A [`RequestId`] that remembers what was asked, and so can type the reply.
#[doc(alias = "ResponseFuture")]
pub struct Ticket<R>(RequestId, PhantomData<fn() -> R>);

impl<R: Request> Ticket<R> {
    /// Notes that the request with this id is an `R`.
    pub fn new(id: RequestId) -> Self {
        Self(id, PhantomData)
    }

    /// The id that the request's outcome will carry.
    pub fn id(self) -> RequestId {
        self.0
    }

    /// Types the frame of that outcome.
    ///
    /// # Errors
    ///
    /// As [`Reply::read`].
    pub fn reply(self, frame: &Frame) -> Result<Reply<'_, R>, ReadError> {
        Reply::read(frame)
    }
}

impl<R> Clone for Ticket<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Ticket<R> {}

impl<R: Request> fmt::Debug for Ticket<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ticket").field(&self.0).field(&R::CODE).finish()
    }
}
