//! A broker's "no", whether to a peer or to a test.

use alloc::string::ToString;
use core::fmt::Display;

use crate::basics::Text;
use crate::code::ResponseCode;
use crate::frame::{EncodeError, HeaderError};
use crate::machine::Refused;
use crate::message::{OffsetIdError, PropertyError, RecordError, TooLong};
use crate::protocol::ReadError;
use crate::protocol::pop::PopTextError;

/// Why a [`MemoryBroker`](super::MemoryBroker) does not do something, as it would tell a peer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {remark}")]
#[non_exhaustive]
pub struct Rejection {
    /// The code that a reply has.
    pub code: ResponseCode,
    /// The cause.
    pub remark: Text,
}

impl Rejection {
    pub(super) fn new(code: ResponseCode, remark: impl Display) -> Self {
        Self { code, remark: remark.to_string().into() }
    }

    pub(super) fn system(remark: impl Display) -> Self {
        Self::new(ResponseCode::SYSTEM_ERROR, remark)
    }
}

macro_rules! rejected_as {
    ($code:ident: $($error:ty),*) => {$(
        impl From<$error> for Rejection {
            fn from(error: $error) -> Self {
                Self::new(ResponseCode::$code, error)
            }
        }
    )*};
}

rejected_as!(SYSTEM_ERROR: EncodeError, HeaderError, OffsetIdError, PopTextError, ReadError, RecordError, Refused);
rejected_as!(MESSAGE_ILLEGAL: PropertyError, TooLong);
