//! A program that goes on until it is stopped, read a line at a time.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

/// Dropping it ends the program.
pub struct Running {
    child: Child,
    pub out: Lines,
    pub errors: Lines,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let out = child.stdout.take().unwrap();
        let errors = child.stderr.take().unwrap();
        Self { child, out: Lines::of(out), errors: Lines::of(errors) }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits for the program's end, and gives its exit status.
    pub fn wait(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }

    /// Does what Ctrl-C does, and waits.
    pub fn interrupt(&mut self) -> Option<i32> {
        assert!(
            Command::new("kill")
                .args(["-s", "INT", &self.child.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
        self.wait()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub struct Lines(Receiver<String>);

impl Lines {
    fn of(pipe: impl Read + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(pipe).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self(receiver)
    }

    /// Waits for the next line. That is for less than the default interval of lookups, which is 30 s.
    #[track_caller]
    pub fn next(&self) -> String {
        self.0.recv_timeout(Duration::from_secs(25)).expect("no further line")
    }

    /// The lines that have come and have not been read.
    pub fn unread(&self) -> Vec<String> {
        self.0.try_iter().collect()
    }
}
