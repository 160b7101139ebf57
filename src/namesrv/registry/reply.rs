//! Writing the reply to a request: a success, or a refusal that says why.

use alloc::string::{String, ToString};
use core::fmt::Display;

use crate::code::ResponseCode;
use crate::frame::{EncodeError, Envelope, Format, Frame, Header};
use crate::protocol::Body;

/// Why a request has failed, as its reply will say.
pub(super) struct Refusal {
    code: ResponseCode,
    remark: String,
}

impl Refusal {
    pub fn new(code: ResponseCode, remark: impl Display) -> Self {
        Self { code, remark: remark.to_string() }
    }

    /// With `SYSTEM_ERROR`, which Java gives for all that has no code of its own.
    pub fn error(remark: impl Display) -> Self {
        Self::new(ResponseCode::SYSTEM_ERROR, remark)
    }
}

/// So that `?` turns a bad header, a bad body or a cap into a reply.
impl<E: core::error::Error> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self::error(error)
    }
}

/// Writes replies in the registry's format, but in the encoding of their request.
pub(super) struct Replier<'a> {
    format: &'a Format,
    request: &'a Frame,
}

impl<'a> Replier<'a> {
    pub fn new(format: &'a Format, request: &'a Frame) -> Self {
        Self { format, request }
    }

    pub fn success<'h>(&self, header: &impl Header<'h>, body: &impl Body) -> Result<Frame, Refusal> {
        self.success_with_bytes(header, &body.to_bytes()?)
    }

    pub fn success_with_bytes<'h>(&self, header: &impl Header<'h>, body: &[u8]) -> Result<Frame, Refusal> {
        Ok(self.envelope(ResponseCode::SUCCESS).to_frame(header, body)?)
    }

    pub fn refuse(&self, refusal: Refusal) -> Result<Frame, EncodeError> {
        self.envelope(refusal.code).remark(refusal.remark).to_frame(&(), &[])
    }

    fn envelope(&self, code: ResponseCode) -> Envelope<'static> {
        let format = self.format.clone().encoding(self.request.encoding());
        Envelope { format, ..Envelope::reply(self.request, code) }
    }
}
