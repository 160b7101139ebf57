//! What a request is, and writing one.

use alloc::borrow::Cow;
use core::fmt;

use bytes::BytesMut;

use super::Body;
use crate::code::{RequestCode, ResponseCode};
use crate::frame::{EncodeError, Envelope, FieldWriter, Fields, Format, Frame, Header, fields_of};

/// A kind of request: its code, its header and body, and those of its reply.
///
/// Implement it on a type of your own for a vendor's code.
pub trait Request: 'static {
    /// The request's code.
    const CODE: RequestCode;
    /// Whether it changes nothing at the server, so that sending it twice does no harm.
    const READ_ONLY: bool = false;

    /// The request's fields.
    type Header<'a>: Header<'a> + fmt::Debug;
    /// The request's body.
    type Body: Body + fmt::Debug;
    /// The fields of a reply that is no failure.
    type ReplyHeader<'a>: Header<'a> + fmt::Debug;
    /// The body of such a reply.
    type ReplyBody: Body + fmt::Debug;

    /// Whether a reply with this code is a result rather than a failure. A pull's "nothing new" is one.
    fn accepts(code: ResponseCode) -> bool {
        code == ResponseCode::SUCCESS
    }

    /// Makes the request as a frame, which owns its bytes and so can cross a channel to the thread of a machine.
    /// Unlike a [`Call`], this can be used where `Self` is generic and the header is owned.
    ///
    /// ```
    /// use std::sync::mpsc::Sender;
    /// use rocketmq_wire::frame::{EncodeError, Frame};
    /// use rocketmq_wire::protocol::Request;
    ///
    /// fn call<R: Request>(to_client: &Sender<Frame>, header: R::Header<'static>, body: R::Body) -> Result<(), EncodeError> {
    ///     // The other end gives it to `Client::request_frame`.
    ///     to_client.send(R::to_frame(&header, &body)?).expect("the client's thread is running");
    ///     Ok(())
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If a value cannot be written, or the frame is over the default limit.
    fn to_frame(header: &Self::Header<'_>, body: &Self::Body) -> Result<Frame, EncodeError> {
        let mut envelope = Envelope::request(Self::CODE, Format::default());
        if let Some((key, value)) = Self::implied_field(header) {
            envelope = envelope.field(key, value);
        }
        envelope.to_frame(header, &body.to_bytes()?)
    }

    /// A field that a [`Call`] adds to this header, because the request makes no sense without it.
    #[inline(always)]
    #[allow(unused_variables, reason = "the name is for the docs")]
    fn implied_field(header: &Self::Header<'_>) -> Option<(&'static str, &'static str)> {
        None
    }

    /// Writes the body of the reply to a request. Only a route has a form that depends on who asks.
    ///
    /// # Errors
    ///
    /// If the value cannot be written.
    #[allow(unused_variables, reason = "the name is for the docs")]
    fn write_reply_body<'b>(
        request: &Frame,
        body: &'b Self::ReplyBody,
    ) -> Result<Cow<'b, [u8]>, EncodeError> {
        body.to_bytes()
    }
}

/// A request to be written: a header, a body, and perhaps extra fields, all borrowed.
///
/// Give it to a machine, which chooses the opaque and the format, or encode it yourself.
pub struct Call<'a, R: Request> {
    header: &'a R::Header<'a>,
    body: Content<'a, R::Body>,
    extra: &'a [(&'a str, &'a str)],
}

/// A [`Call`] of any request.
pub(crate) struct Untyped<'a> {
    pub code: RequestCode,
    pub read_only: bool,
    pub fields: Fields<'a>,
    pub body: Result<Cow<'a, [u8]>, EncodeError>,
    pub implied: Option<(&'a str, &'a str)>,
    pub extra: &'a [(&'a str, &'a str)],
    /// The field that names the broker, for a proxy to route by.
    pub routing: Option<(&'a str, &'a str)>,
}

/// What a machine needs to know of a kind of request.
#[derive(Clone, Copy)]
pub(crate) struct Traits {
    pub read_only: bool,
    /// The key of the field that names the broker.
    pub routing_key: &'static str,
}

impl Traits {
    /// What is safe to assume of a vendor's request.
    pub(super) const UNKNOWN: Self = Self { read_only: false, routing_key: "bname" };

    pub(super) fn of<R: Request>() -> Self {
        // The short header of a send has a short key for this too.
        let is_short = R::Header::keys().any(|key| key == "n");
        Self { read_only: R::READ_ONLY, routing_key: if is_short { "n" } else { "bname" } }
    }
}

enum Content<'a, B> {
    Typed(&'a B),
    Raw(&'a [u8]),
}

impl<'a, R: Request<Body = ()>> Call<'a, R> {
    /// A request that has no body.
    #[inline]
    pub fn new(header: &'a R::Header<'a>) -> Self {
        Self::with_body(header, &())
    }
}

impl<'a, R: Request> Call<'a, R> {
    /// A request with its body.
    #[inline]
    pub fn with_body(header: &'a R::Header<'a>, body: &'a R::Body) -> Self {
        Self { header, body: Content::Typed(body), extra: &[] }
    }

    /// A request whose body is bytes already.
    #[inline]
    pub fn with_raw_body(header: &'a R::Header<'a>, body: &'a [u8]) -> Self {
        Self { header, body: Content::Raw(body), extra: &[] }
    }

    /// Sets the fields that go with the header without being part of it.
    #[must_use]
    pub fn extra_fields(self, extra: &'a [(&'a str, &'a str)]) -> Self {
        Self { extra, ..self }
    }

    /// Appends the whole frame to `out`. For a oneway request or a vectored write, see [`Envelope`].
    ///
    /// # Errors
    ///
    /// If a value does not fit the format. `out` is then as it was.
    #[inline]
    pub fn encode(&self, format: &Format, opaque: i32, out: &mut BytesMut) -> Result<(), EncodeError> {
        self.envelope(format, opaque).encode(self.header, &self.body()?, out)
    }

    /// Makes a frame of its own, with the opaque 0.
    ///
    /// # Errors
    ///
    /// If a value does not fit the format.
    pub fn to_frame(&self, format: &Format) -> Result<Frame, EncodeError> {
        self.envelope(format, 0).to_frame(self.header, &self.body()?)
    }

    #[inline]
    fn envelope(&self, format: &Format, opaque: i32) -> Envelope<'a> {
        let mut envelope = Envelope { opaque, ..Envelope::request(R::CODE, format.clone()) };
        if let Some((key, value)) = R::implied_field(self.header) {
            envelope = envelope.field(key, value);
        }
        for &(key, value) in self.extra {
            envelope = envelope.field(key, value);
        }
        envelope
    }

    /// Like [`untyped`](Self::untyped), and names the broker that the call is for unless it does so itself.
    pub(crate) fn untyped_for<T>(
        &self,
        broker_name: Option<&str>,
        then: impl FnOnce(&Untyped<'_>) -> T,
    ) -> T {
        let key = Traits::of::<R>().routing_key;
        let mut search = KeySearch { key, is_found: self.extra.iter().any(|(extra, _)| *extra == key) };
        if broker_name.is_some() {
            self.header.write(&mut search);
        }
        let routing = broker_name.filter(|_| !search.is_found).map(|name| (key, name));
        self.untyped(|call| then(&Untyped { routing, ..call }))
    }

    /// Hands the call to code that is compiled once for all requests.
    pub(crate) fn untyped<T>(&self, then: impl FnOnce(Untyped<'_>) -> T) -> T {
        then(Untyped {
            code: R::CODE,
            read_only: R::READ_ONLY,
            fields: &fields_of(self.header),
            body: self.body(),
            implied: R::implied_field(self.header),
            extra: self.extra,
            routing: None,
        })
    }

    #[inline]
    fn body(&self) -> Result<Cow<'a, [u8]>, EncodeError> {
        match self.body {
            Content::Typed(body) => body.to_bytes(),
            Content::Raw(bytes) => Ok(Cow::Borrowed(bytes)),
        }
    }
}

/// Finds out whether a header writes a field.
struct KeySearch {
    key: &'static str,
    is_found: bool,
}

impl FieldWriter for KeySearch {
    fn text(&mut self, key: &str, _: &str) {
        self.is_found |= key == self.key;
    }

    fn integer(&mut self, _: &str, _: i64) {}
}

impl<R: Request> fmt::Debug for Call<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("code", &R::CODE).field("header", self.header).finish_non_exhaustive()
    }
}
