//! Messages: as they are sent, in batches, and as brokers store and return them.
//!
//! Reading borrows from the frame. It copies nothing and builds no map of properties.
//!
//! ```
//! use rocketmq_wire::message::{Records, StoredMessage};
//!
//! let mut stored = StoredMessage::new("orders");
//! stored.properties.set_tags("paid")?;
//! stored.set_plain_body(b"hello")?;
//! let records = Records::new([&stored])?; // the body of a pull's reply
//!
//! for record in &records {
//!     // A record is one message, unless the broker has stored a batch whole.
//!     for message in record?.into_messages() {
//!         let message = message?;
//!         assert_eq!(message.properties.tags(), Some("paid"));
//!         assert_eq!(*message.plain_body()?, *b"hello");
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod id;
mod inner_batch;
mod layout;
mod named;
mod properties;
mod recall;
mod stored;
mod sys_flags;

pub use batch::{Batch, Message};
pub use id::{OffsetId, OffsetIdError, UniqueIds};
pub use inner_batch::{InnerBatchError, InnerMessages};
pub use layout::{Messages, RecordError, TooLong};
pub(crate) use named::UNIQUE_ID;
pub use properties::{MAX_PROPERTIES_LEN, Properties, PropertyError};
pub use recall::{RecallHandle, RecallHandleError};
pub use stored::{Records, StoredMessage, checksum};
pub use sys_flags::{SysFlags, Transaction};
