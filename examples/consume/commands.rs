//! The shell commands of `--exec`, each attended by a thread of its own.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;
use std::{mem, thread};

use rocketmq_wire::bytes::Bytes;
use rocketmq_wire::consumer::{Delivery, Token};

use crate::drivers::log;
use crate::inbox::News;

/// A longer line of a command's output is logged in pieces.
const MAX_LINE_LEN: u64 = 4 << 10;
/// How long the verdict of a command that has exited waits for the end of its output.
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Commands {
    script: String,
    /// Whether standard output is theirs. If it has the deliveries' lines, what they print goes to the log.
    have_stdout: bool,
    /// The process id of each that has not been reported as ended. On Unix it is that of its process group too.
    running: BTreeMap<Token, u32>,
    /// Whether their output is still logged. Nothing may follow the program's last line.
    is_logging: Arc<Mutex<bool>>,
}

impl Commands {
    pub fn new(script: String, have_stdout: bool) -> Self {
        Self { script, have_stdout, running: BTreeMap::new(), is_logging: Arc::new(Mutex::new(true)) }
    }

    /// Starts the command for a delivery. Unless this fails, a [`News::Ran`] follows.
    pub fn start(&mut self, delivery: Delivery, tell: impl Fn(News) + Send + 'static) -> io::Result<()> {
        let token = delivery.token();
        let is_logging = self.is_logging.clone();
        let (output, output_writer) = io::pipe()?;
        // The thread comes first, so that no command is left without one.
        let (hand_over, started) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            if let Ok(child) = started.recv() {
                let status = attend(child, delivery.body_bytes(), output, is_logging);
                tell(News::Ran(delivery, status));
            }
        })?;

        let mut command = Command::new("sh");
        command.arg("-c").arg(&self.script).stdin(Stdio::piped());
        if !self.have_stdout {
            command.stdout(output_writer.try_clone()?);
        }
        command.stderr(output_writer);
        // A terminal's Ctrl-C would otherwise fail the commands that the shutdown waits for.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.spawn()?;
        self.running.insert(token, child.id());
        _ = hand_over.send(child);
        Ok(())
    }

    pub fn on_ended(&mut self, token: Token) {
        self.running.remove(&token);
    }

    /// Ends a command whose message is to come again, with all that it has started.
    pub fn kill(&mut self, token: Token) {
        kill_groups(self.running.remove(&token));
    }

    pub fn kill_all(&mut self) {
        if !self.running.is_empty() {
            log::line(format_args!("killing the commands that still run: {}", self.running.len()));
        }
        kill_groups(mem::take(&mut self.running).into_values());
    }
}

/// What still runs has outlasted the shutdown, and another member may be given its message.
impl Drop for Commands {
    fn drop(&mut self) {
        *self.is_logging.lock().unwrap_or_else(PoisonError::into_inner) = false;
        self.kill_all();
    }
}

/// The standard library can signal only a single process.
fn kill_groups(ids: impl IntoIterator<Item = u32>) {
    let groups = Vec::from_iter(ids.into_iter().map(|id| format!("-{id}")));
    if !groups.is_empty() {
        let script = format!("kill -s KILL -- {}", groups.join(" "));
        // A group may just have ended by itself.
        _ = Command::new("sh").args(["-c", &script]).stderr(Stdio::null()).status();
    }
}

/// Waits for the shell alone. What that leaves running can keep the pipes open, so their threads are not joined.
fn attend(
    mut child: Child,
    body: Bytes,
    output: PipeReader,
    is_logging: Arc<Mutex<bool>>,
) -> io::Result<ExitStatus> {
    let mut input = child.stdin.take().expect("standard input is piped");
    let (tell_relayed, relayed) = mpsc::channel();
    // A command may print before it reads, so the two go side by side. It need not read at all.
    let started = thread::Builder::new()
        .spawn(move || {
            relay(output, &is_logging);
            _ = tell_relayed.send(());
        })
        .and_then(|_| thread::Builder::new().spawn(move || _ = input.write_all(&body)));
    if started.is_err() {
        _ = child.kill();
    }
    let status = child.wait();
    _ = relayed.recv_timeout(OUTPUT_TIMEOUT);
    started.and(status)
}

/// Logs a command's output by whole lines, so that those of two commands do not mix.
fn relay(output: PipeReader, is_logging: &Mutex<bool>) {
    let mut output = BufReader::new(output);
    let mut line = Vec::new();
    while let Ok(1..) = output.by_ref().take(MAX_LINE_LEN).read_until(b'\n', &mut line) {
        let is_logging = is_logging.lock().unwrap_or_else(PoisonError::into_inner);
        if *is_logging {
            log::line(String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(&line)));
        }
        line.clear();
    }
}
