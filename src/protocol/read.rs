//! Reading a frame as a typed request or reply.

use core::fmt;

use super::{Body, ReadError, Request};
use crate::code::ResponseCode;
use crate::frame::{EncodeError, Envelope, Frame};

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
