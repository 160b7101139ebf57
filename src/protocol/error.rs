//! Why a frame gives no typed request, reply or body.

use crate::basics::Text;
use crate::code::{RequestCode, ResponseCode};
use crate::compress::CompressError;
use crate::frame::{Frame, HeaderError};
use crate::json;

/// Why a frame gives no typed request, reply or body. The connection can go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The server says that the request failed.
    #[doc(alias = "MQBrokerException")]
    #[error("the server answered {code}{}{}", if remark.is_empty() { "" } else { ": " }, remark.escape_debug())]
    #[non_exhaustive]
    Failed {
        /// The reply's code.
        code: ResponseCode,
        /// The reply's remark, which may be empty.
        remark: Text,
    },
    /// The frame is a reply, or another request.
    #[error("a frame with the code {code} is not the request {expected}")]
    #[non_exhaustive]
    NotTheRequest {
        /// The request that was asked for.
        expected: RequestCode,
        /// The frame's code.
        code: i32,
    },
    /// The request has no typed form: its code is a vendor's, or one that no client sends to a server.
    #[error("the request {code} has no typed form")]
    #[non_exhaustive]
    UnknownRequest {
        /// The request's code.
        code: RequestCode,
    },
    /// The frame is a reply, and any request was asked for.
    #[error("the frame is a reply, not a request")]
    NotARequest,
    /// The frame is a request, and a reply was asked for.
    #[error("the frame is a request, not a reply")]
    NotAReply,
    /// The fields do not make the header.
    #[error(transparent)]
    Header(#[from] HeaderError),
    /// A JSON body does not parse.
    #[error("bad body: {0}")]
    Json(json::Error),
    /// A compressed body does not inflate.
    #[error("bad body: {0}")]
    Compressed(CompressError),
    /// A body that is not JSON does not parse.
    #[error("bad body: expected {expected}")]
    #[non_exhaustive]
    Malformed {
        /// What should have been there.
        expected: &'static str,
    },
}

impl ReadError {
    /// Makes a [`Malformed`](Self::Malformed), for a [`Body`](super::Body) of your own.
    pub fn malformed(expected: &'static str) -> Self {
        Self::Malformed { expected }
    }

    /// The reply's code, if this is [`Failed`](Self::Failed).
    pub fn code(&self) -> Option<ResponseCode> {
        match self {
            Self::Failed { code, .. } => Some(*code),
            _ => None,
        }
    }

    #[cold]
    pub(super) fn no_result(frame: &Frame) -> Self {
        let remark = frame.remark().unwrap_or_default().into();
        frame.response_code().map_or(Self::NotAReply, |code| Self::Failed { code, remark })
    }
}

// Not `#[from]`, which would make a `source` of what the message says already.
impl From<json::Error> for ReadError {
    fn from(cause: json::Error) -> Self {
        Self::Json(cause)
    }
}

impl From<CompressError> for ReadError {
    fn from(cause: CompressError) -> Self {
        Self::Compressed(cause)
    }
}
