//! The lines of standard input, read on a thread of their own so that a quiet pipe holds up no send.

use std::io::{self, BufRead, BufReader};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::{mem, thread, vec};

use encoding_rs_io::DecodeReaderBytesBuilder;

pub const MAX_LEN: usize = 4 << 20;

pub struct Line {
    /// From 1.
    pub number: u64,
    /// Without its end, or why it cannot be a message.
    pub body: Result<Vec<u8>, &'static str>,
}

pub enum Next {
    Line(Line),
    /// The reader will call `wake` when there is more.
    Later,
    End(io::Result<()>),
}

pub struct Lines {
    chunks: Receiver<io::Result<Vec<Line>>>,
    chunk: vec::IntoIter<Line>,
}

impl Lines {
    pub fn start(wake: impl Fn() + Send + 'static) -> Self {
        let (sender, chunks) = mpsc::sync_channel(2);
        thread::spawn(move || {
            let deliver = |chunk| {
                let is_wanted = sender.send(chunk).is_ok();
                wake();
                is_wanted
            };
            if let Err(error) = read(|lines| deliver(Ok(lines))) {
                deliver(Err(error));
            }
            drop(sender);
            wake();
        });
        Self { chunks, chunk: Vec::new().into_iter() }
    }

    pub fn next(&mut self) -> Next {
        loop {
            if let Some(line) = self.chunk.next() {
                return Next::Line(line);
            }
            match self.chunks.try_recv() {
                Ok(Ok(chunk)) => self.chunk = chunk.into_iter(),
                Ok(Err(error)) => return Next::End(Err(error)),
                Err(TryRecvError::Empty) => return Next::Later,
                Err(TryRecvError::Disconnected) => return Next::End(Ok(())),
            }
        }
    }
}

/// Gives the lines that each read completes, until they are no longer wanted.
fn read(deliver: impl Fn(Vec<Line>) -> bool) -> io::Result<()> {
    // UTF-16 with a mark becomes UTF-8. All other bytes stay as they are.
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(io::stdin());
    let mut input = BufReader::with_capacity(64 << 10, decoded);
    let mut splitter = Splitter::default();
    loop {
        let bytes = input.fill_buf()?;
        let len = bytes.len();
        // The last line may lack its end.
        splitter.push(if len == 0 { b"\n" } else { bytes });
        input.consume(len);
        if !deliver(mem::take(&mut splitter.lines)) || len == 0 {
            return Ok(());
        }
    }
}

/// A line ends with LF, CR or both. Empty ones are left out, since a broker takes no empty message.
#[derive(Default)]
struct Splitter {
    lines: Vec<Line>,
    count: u64,
    /// The line so far, but at most one byte more than can be sent.
    partial: Vec<u8>,
    is_after_cr: bool,
}

impl Splitter {
    fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let is_rest_of_crlf = self.is_after_cr && piece == b"\n";
            self.is_after_cr = piece.ends_with(b"\r");
            let has_end = self.is_after_cr || piece.ends_with(b"\n");
            let text = &piece[..piece.len() - usize::from(has_end)];
            self.partial.extend(text.iter().take(MAX_LEN + 1 - self.partial.len()));
            if has_end && !is_rest_of_crlf {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        self.count += 1;
        let text = mem::take(&mut self.partial);
        let body = if text.is_empty() {
            return;
        } else if text.len() > MAX_LEN {
            Err("it is longer than 4 MiB")
        } else if text.contains(&0) {
            Err("it holds a NUL byte: save text as UTF-8, or as UTF-16 with a byte order mark")
        } else {
            Ok(text)
        };
        self.lines.push(Line { number: self.count, body });
    }
}
