//! Shows the RocketMQ traffic in a capture, a byte stream or hex.
//!
//! A capture goes through `capture` (packets), `packet` (TCP segments), `tcp` (ordered bytes), `framer` (frames),
//! `conversation` (requests and their replies), `describe` (typed content) and `report`. Other input starts at `framer`.
//! A connection without frames may be one of `replication`.

mod drivers;
mod inspect {
    pub mod capture;
    pub mod conversation;
    pub mod describe;
    pub mod dledger;
    pub mod framer;
    pub mod hex;
    pub mod input;
    pub mod packet;
    pub mod replication;
    pub mod report;
    pub mod safe;
    pub mod tcp;
    pub mod weight;
}

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use drivers::{Result, files};
use inspect::conversation::Conversation;
use inspect::input::{Input, Kind};
use inspect::report::Report;
use inspect::{capture, packet, tcp};

/// Shows the RocketMQ frames in a capture: names, typed fields, bodies and latencies, and then a summary.
#[derive(Parser)]
#[command(name = "inspect")]
struct Arguments {
    /// Print a line of JSON for each frame, and no summary
    #[arg(long)]
    json: bool,
    /// A pcap or pcapng capture, the bytes of a connection, or those as hex; - is standard input
    file: PathBuf,
}

fn main() -> ExitCode {
    let result = match run(drivers::arguments()) {
        // Only a frame is printed, so there has been one.
        Err(error) if drivers::is_closed_pipe(&*error) => Ok(true),
        result => result.map(|()| true),
    };
    drivers::exit("inspect", result)
}

fn run(Arguments { json, file }: Arguments) -> Result {
    let reader: Box<dyn Read> = if file.as_os_str() == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(&file).map_err(|error| files::about(&file, error))?)
    };
    let mut input = Input::new(reader);
    let mut report = Report::new(json);
    match input.kind().map_err(|error| files::about(&file, error))? {
        Kind::Capture => read_capture(input, &mut report)?,
        Kind::Bytes => read_stream(input, <[u8]>::to_vec, &mut report)?,
        Kind::Hex(mut hex) => {
            read_stream(input, |text| hex.decode(text), &mut report)?;
            hex.finish();
        }
    }
    report.finish()
}

fn read_capture(input: Input, report: &mut Report) -> Result {
    let mut connections = tcp::Connections::default();
    let mut segments = packet::Segments::default();
    capture::read(input, |packet| match segments.read(&packet) {
        Some(segment) => connections.add(&segment, report),
        None => Ok(()),
    })?;
    connections.finish(report)?;
    segments.finish();
    Ok(())
}

fn read_stream(mut input: Input, mut decode: impl FnMut(&[u8]) -> Vec<u8>, report: &mut Report) -> Result {
    let mut conversation = Conversation::new(None);
    while input.fill(1)? {
        conversation.add(0, None, &decode(input.held()), report)?;
        input.skip(input.held().len());
    }
    conversation.finish(report)
}
