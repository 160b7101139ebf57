//! Both sides of the request by which a slave learns the bounds of its master's log, and when that master started.
//!
//! It is `GetRuntimeInfo`, whose reply is a table of figures as text.

use alloc::string::ToString;
use core::ops::Range;

use crate::basics::Text;
use crate::frame::Frame;
use crate::protocol::stats::GetRuntimeInfo;
use crate::protocol::{Call, Received, Reply, Request};

/// A field that marks a slave's request for bounds. A [`Broker`](super::Broker) answers that by itself, and leaves
/// other requests for its figures to its caller. Java's ignores the field.
const BOUNDS_ONLY: &str = "logBoundsOnly";
const START_KEY: &str = "commitLogMinOffset";
const END_KEY: &str = "commitLogMaxOffset";
const BOOT_KEY: &str = "bootTimestamp";

/// What a master says of itself. One that is not Apache's may lack any figure, or refuse.
#[derive(Debug, Default)]
pub(super) struct Figures {
    /// The offsets that its log holds.
    pub log: Option<Range<u64>>,
    /// When it started. The text is only compared.
    pub boot: Option<Text>,
}

pub(super) fn request() -> Call<'static, GetRuntimeInfo> {
    Call::new(&()).extra_fields(&[(BOUNDS_ONLY, "true")])
}

/// The figures in a reply, unless it is a failure or cannot be read.
pub(super) fn read(reply: &Frame) -> Option<Figures> {
    let table = Reply::<GetRuntimeInfo>::read(reply).ok()?.body().ok()?.table;
    let offset = |key: &str| {
        let offset: i64 = table.get(key)?.parse().ok()?;
        // The start of a log that has no file is -1.
        Some(offset.max(0) as u64)
    };
    let log = offset(START_KEY).zip(offset(END_KEY)).map(|(start, end)| start..end);
    Some(Figures { log, boot: table.get(BOOT_KEY).cloned() })
}

/// The master's side: the reply, if this is a slave's request for bounds.
pub(super) fn answer(request: &Frame, log: &Range<u64>) -> Option<Frame> {
    if request.request_code() != Some(GetRuntimeInfo::CODE) || request.field(BOUNDS_ONLY).is_none() {
        return None;
    }
    let mut figures = <GetRuntimeInfo as Request>::ReplyBody::default();
    figures.table.insert(START_KEY.into(), log.start.to_string().into());
    figures.table.insert(END_KEY.into(), log.end.to_string().into());
    Received::<GetRuntimeInfo>::read(request).ok()?.answer(&(), &figures).ok()
}
