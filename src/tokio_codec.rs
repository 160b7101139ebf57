//! Frames for `tokio_util`'s `Framed`.
//!
//! ```
//! use futures_util::{SinkExt, StreamExt};
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
//! use rocketmq_wire::tokio_codec::FrameCodec;
//! use tokio_util::codec::Framed;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let (socket, other_end) = tokio::io::duplex(1024);
//! let mut client = Framed::new(socket, FrameCodec::default());
//! let mut server = Framed::new(other_end, FrameCodec::default());
//!
//! let request = Call::<GetRoute>::new(&GetRouteHeader::new("orders")).to_frame(&Format::default())?;
//! client.send(request.with_opaque(1)?).await?;
//! assert_eq!(server.next().await.unwrap()?.opaque(), 1);
//! # Ok(())
//! # }
//! ```

use std::io;

use bytes::BytesMut;
use tokio_util::codec;

use crate::frame::{Decoder, Frame};

/// Reads and writes [`Frame`]s. A bad one is an error of the kind `InvalidData`, around a
/// [`DecodeError`](crate::frame::DecodeError). For another size limit, make this from a [`Decoder`].
#[derive(Clone, Debug, Default)]
pub struct FrameCodec(Decoder);

impl From<Decoder> for FrameCodec {
    fn from(decoder: Decoder) -> Self {
        Self(decoder)
    }
}

impl codec::Decoder for FrameCodec {
    type Item = Frame;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Frame>> {
        self.0.decode(buffer).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    }
}

impl codec::Encoder<Frame> for FrameCodec {
    type Error = io::Error;

    fn encode(&mut self, frame: Frame, out: &mut BytesMut) -> io::Result<()> {
        out.extend_from_slice(frame.as_bytes());
        Ok(())
    }
}
