//! Standard error, written by a thread of its own, so that a pipe which is full or closed stops no program.

use std::cell::Cell;
use std::collections::VecDeque;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use super::escape;

/// The name of the program that this module is compiled into.
const PROGRAM: &str = env!("CARGO_CRATE_NAME");
/// A line is cut after so many characters, since a peer's remark can be as long as a frame.
const MAX_LINE_LEN: usize = 8 << 10;
/// Past so many waiting bytes the oldest lines are dropped. The newest say why a program has ended.
const MAX_WAITING_LEN: usize = 256 << 10;
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);
/// A [`Trouble`] is over when it has not been reported for this long.
const QUIET_TIME: Duration = Duration::from_secs(10);

static QUEUE: Mutex<Queue> =
    Mutex::new(Queue { lines: VecDeque::new(), len: 0, dropped: 0, writer: Writer::NotStarted });
static CHANGED: Condvar = Condvar::new();

struct Queue {
    lines: VecDeque<String>,
    /// The bytes in `lines`.
    len: usize,
    /// How many lines have been lost since that was last said.
    dropped: usize,
    writer: Writer,
}

#[derive(Clone, Copy, PartialEq)]
enum Writer {
    NotStarted,
    Idle,
    Writing,
    /// Its write has outlasted a flush, so no other flush waits for it.
    Stuck,
}

/// Logs `program: text`, with all that does not print escaped. It never waits.
pub fn line(text: impl Display) {
    line_of(PROGRAM, text);
}

pub(super) fn line_of(program: &str, text: impl Display) {
    let mut text = text.to_string();
    if let Some((end, _)) = text.char_indices().nth(MAX_LINE_LEN) {
        text.replace_range(end.., "…");
    }
    verbatim(format!("{program}: {}\n", escape::text(&text)));
}

/// Logs text as it is, such as a line of progress that redraws itself. It must hold nothing from outside.
pub fn verbatim(text: String) {
    let mut queue = lock();
    queue.len += text.len();
    queue.lines.push_back(text);
    while queue.len > MAX_WAITING_LEN
        && let Some(oldest) = queue.lines.pop_front()
    {
        queue.len -= oldest.len();
        queue.dropped += 1;
    }
    // If no thread can be had now, the next line tries again.
    if queue.writer == Writer::NotStarted && thread::Builder::new().spawn(write_for_ever).is_ok() {
        queue.writer = Writer::Idle;
    }
    CHANGED.notify_all();
}

/// A condition that is met again and again while it lasts, such as a lack of file descriptors.
#[derive(Default)]
pub struct Trouble {
    last_reported: Cell<Option<Instant>>,
}

impl Trouble {
    /// Logs a line only if the trouble is new.
    pub fn report(&self, text: impl Display) {
        let previous = self.last_reported.replace(Some(Instant::now()));
        if previous.is_none_or(|time| time.elapsed() >= QUIET_TIME) {
            line(text);
        }
    }
}

/// Waits until all lines are written, but for at most half a second. [`exit`](super::exit) calls this.
pub fn flush() {
    let mut queue = lock();
    if queue.writer == Writer::NotStarted {
        // Writing here may block, but the lines may be all that says why no thread can be had.
        _ = io::stderr().write_all(queue.take_text().as_bytes());
        return;
    }
    let is_pending = |queue: &mut Queue| match queue.writer {
        Writer::Idle => !queue.lines.is_empty(),
        Writer::Writing => true,
        Writer::NotStarted | Writer::Stuck => false,
    };
    let waited = CHANGED.wait_timeout_while(queue, FLUSH_TIMEOUT, is_pending);
    let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
    if queue.writer == Writer::Writing {
        queue.writer = Writer::Stuck;
    }
}

fn write_for_ever() {
    let mut queue = lock();
    loop {
        queue = CHANGED.wait_while(queue, |it| it.lines.is_empty()).unwrap_or_else(PoisonError::into_inner);
        let count = queue.dropped + queue.lines.len();
        let text = queue.take_text();
        queue.writer = Writer::Writing;

        // The lock is never held across this write, which may last for ever.
        drop(queue);
        let written = io::stderr().write_all(text.as_bytes());
        queue = lock();

        if written.is_err() {
            queue.dropped += count;
        }
        queue.writer = Writer::Idle;
        CHANGED.notify_all();
    }
}

impl Queue {
    /// The waiting lines, after one for those that were dropped before them.
    fn take_text(&mut self) -> String {
        let mut text = match mem::take(&mut self.dropped) {
            0 => String::new(),
            count => format!("{PROGRAM}: dropped {count} lines of this log, which was not being read\n"),
        };
        text.extend(self.lines.drain(..));
        self.len = 0;
        text
    }
}

fn lock() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}
