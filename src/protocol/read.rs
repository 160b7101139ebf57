//! Reading a frame as a typed request or reply.

use core::fmt;

use super::{Body, Request};
use crate::basics::Text;
use crate::code::{RequestCode, ResponseCode};
use crate::frame::{EncodeError, Envelope, Frame, HeaderError};
use crate::json;

/// A request as a server sees it. The header is typed; the body is parsed when it is asked for.
#[non_exhaustive]
pub struct Received<'a, R: Request> {
    /// The typed fields.
    pub header: R::Header<'a>,
    /// The frame, which has all the rest.
    pub frame: &'a Frame,
}

impl<'a, R: Request> Received<'a, R> {
    /// Types a frame.
    ///
    /// # Errors
    ///
    /// If it is another request, or a reply, or its fields do not make the header.
    #[inline(always)]
    pub fn read(frame: &'a Frame) -> Result<Self, ReadError> {
        if frame.request_code() != Some(R::CODE) {
            return Err(ReadError::NotTheRequest { expected: R::CODE, code: frame.code() });
        }
        Ok(Self { header: frame.header()?, frame })
    }

    /// Parses the body.
    ///
    /// # Errors
    ///
    /// If it is not of its type.
    #[inline]
    pub fn body(&self) -> Result<R::Body, ReadError> {
        Body::read(self.frame)
    }

    /// The frame without the typed header and the body. Fields such as a signature are here.
    pub fn envelope(&self) -> Envelope<'a> {
        self.frame.envelope::<R::Header<'a>>()
    }

    /// Makes the reply that says `SUCCESS`.
    ///
    /// # Errors
    ///
    /// If it is too large for a frame.
    pub fn answer(&self, header: &R::ReplyHeader<'_>, body: &R::ReplyBody) -> Result<Frame, EncodeError> {
        self.answer_with(ResponseCode::SUCCESS, header, body)
    }

    /// Makes a reply with another code that is no failure. For a failure, extra fields or another format, see [`Envelope::reply`].
    ///
    /// # Errors
    ///
    /// If it is too large for a frame.
    pub fn answer_with(
        &self,
        code: ResponseCode,
        header: &R::ReplyHeader<'_>,
        body: &R::ReplyBody,
    ) -> Result<Frame, EncodeError> {
        Envelope::reply(self.frame, code).to_frame(header, &R::write_reply_body(self.frame, body)?)
    }
}

/// A reply that is no failure. The header is typed; the body is parsed when it is asked for.
#[doc(alias = "PullResult", alias = "PullStatus", alias = "PopResult")]
#[non_exhaustive]
pub struct Reply<'a, R: Request> {
    /// `SUCCESS`, or another code that the request [accepts](Request::accepts).
    pub code: ResponseCode,
    /// The typed fields.
    pub header: R::ReplyHeader<'a>,
    /// The frame, which has all the rest.
    pub frame: &'a Frame,
}

impl<'a, R: Request> Reply<'a, R> {
    /// Types a frame.
    ///
    /// # Errors
    ///
    /// [`ReadError::Failed`] if the server says that the request failed. Others if the frame is a request, or its
    /// fields do not make the header.
    #[inline(always)]
    pub fn read(frame: &'a Frame) -> Result<Self, ReadError> {
        match frame.response_code() {
            Some(code) if R::accepts(code) => Ok(Self { code, header: frame.header()?, frame }),
            _ => Err(ReadError::no_result(frame)),
        }
    }

    /// Parses the body.
    ///
    /// # Errors
    ///
    /// If it is not of its type.
    #[inline]
    pub fn body(&self) -> Result<R::ReplyBody, ReadError> {
        Body::read(self.frame)
    }

    /// The frame without the typed header and the body. Fields such as `MSG_REGION` are here.
    pub fn envelope(&self) -> Envelope<'a> {
        self.frame.envelope::<R::ReplyHeader<'a>>()
    }

    /// This reply to `request` with its present header and another body, as a proxy passes it on.
    ///
    /// Other fields stay. A typed body has no place for members that this crate does not know, so those are lost.
    ///
    /// # Errors
    ///
    /// If it is too large for a frame.
    pub fn rewrite(&self, request: &Frame, body: &R::ReplyBody) -> Result<Frame, EncodeError> {
        self.envelope().to_frame(&self.header, &R::write_reply_body(request, body)?)
    }
}

impl<R: Request> fmt::Debug for Received<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Received").field("header", &self.header).finish_non_exhaustive()
    }
}

impl<R: Request> fmt::Debug for Reply<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply")
            .field("code", &self.code)
            .field("header", &self.header)
            .finish_non_exhaustive()
    }
}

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
    Json(#[from] json::Error),
    /// A compressed body does not inflate.
    #[error("bad body: {0}")]
    Compressed(#[from] crate::compress::CompressError),
    /// A body that is not JSON does not parse.
    #[error("bad body: expected {expected}")]
    #[non_exhaustive]
    Malformed {
        /// What should have been there.
        expected: &'static str,
    },
}

impl ReadError {
    /// Makes a [`Malformed`](Self::Malformed), for a [`Body`] of your own.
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
