//! The memory of sends that have ended, kept for the next ones. It spares each send five allocations.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::sending::Sending;

const MAX_SPARES: usize = 64;
/// The most bytes in the buffers of one. A larger message takes longer to copy than to allocate.
const MAX_BUFFER_LEN: usize = 8 << 10;

/// Each has no tries, and is the only owner of its content.
#[derive(Debug, Default)]
#[allow(clippy::vec_box, reason = "the boxes are what is kept")]
pub(super) struct Spares(Vec<Box<Sending>>);

impl Spares {
    /// Whoever gets it must set all else.
    pub fn take(&mut self) -> Box<Sending> {
        self.0.pop().unwrap_or_default()
    }

    pub fn keep(&mut self, mut send: Box<Sending>) {
        if self.0.len() < MAX_SPARES
            && let Some(content) = Arc::get_mut(&mut send.content)
            && content.own_body.capacity() + content.properties.text_mut().capacity() <= MAX_BUFFER_LEN
        {
            // The caller's memory and old routes are let go at once.
            content.shared_body = None;
            send.tries.clear();
            send.members = Vec::new();
            self.0.push(send);
        }
    }
}
