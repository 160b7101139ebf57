//! Consuming without owning queues: the broker lends messages, and lends them again unless they are acknowledged.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::pop::{Ack, AckHeader, PopHandle};
//!
//! // One of `PopReplyHeader::handles`: the loan of message 41 in queue 3 of broker-a.
//! let handle = PopHandle::from_wire("40 1800000000000 60000 2 0 broker-a 3 41");
//! let loan = handle.parse()?;
//! let header = AckHeader::new("billing", "orders", loan.queue_id, loan.offset.unwrap(), handle.clone());
//! let frame = Call::<Ack>::new(&header).to_frame(&Format::default())?;
//! assert_eq!(frame.field("offset").as_deref(), Some("41"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bit_set;
mod error;
mod handle;
mod offsets;
mod replies;
mod requests;
mod retry;

pub use bit_set::BitSet;
pub use error::PopTextError;
pub use handle::{HandleParts, ORDERED_REVIVE_QUEUE, PopHandle};
pub use offsets::{LiteOrderCounts, MessageOffsets, OrderCounts, PoppedQueue, StartOffsets};
pub use requests::*;
pub use retry::Retry;
