//! Prints frames, and sums them up by request.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Write as _};
use std::io::{self, BufWriter, Write};
use std::net::SocketAddr;
use std::time::Duration;

use rocketmq_wire::code::RequestCode;
use serde_json::Value;

use super::conversation::Seen;
use super::describe::{Object, describe};
use super::dledger;
use super::safe::mask;
use crate::drivers::{Result, escape, log};

/// How many characters of one value the text shows.
const MAX_VALUE_LEN: usize = 1000;

/// Says what is not shown, and why.
pub fn warn(line: impl Display) {
    log::line(line);
    // A warning belongs between two frames, where both streams go to one terminal.
    log::flush();
}

pub fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

pub struct Report {
    as_json: bool,
    /// Replies whose request has not been seen are under `None`.
    totals: BTreeMap<Option<RequestCode>, Totals>,
    replication_messages: u64,
    pub other_connections: u64,
}

#[derive(Default)]
struct Totals {
    requests: u64,
    replies: u64,
    failed: u64,
    timed: u64,
    latency: Duration,
    longest: Duration,
}

impl Report {
    pub fn new(as_json: bool) -> Self {
        Self { as_json, totals: BTreeMap::new(), replication_messages: 0, other_connections: 0 }
    }

    pub fn show(&mut self, seen: &Seen) -> Result {
        let mut content = describe(seen);
        mask(&mut content);
        let totals = self.totals.entry(seen.request).or_default();
        if seen.frame.flags().is_response() {
            totals.replies += 1;
        } else {
            totals.requests += 1;
        }
        if content.get("failed") == Some(&Value::Bool(true)) {
            totals.failed += 1;
        }
        if let Some(latency) = seen.latency {
            totals.timed += 1;
            totals.latency = totals.latency.saturating_add(latency);
            totals.longest = totals.longest.max(latency);
        }
        let mut out = BufWriter::new(io::stdout().lock());
        if self.as_json {
            writeln!(out, "{}", escape::Json(Value::from(content)))?;
        } else {
            writeln!(out, "{}", heading(seen))?;
            write_details(&content, &mut out)?;
        }
        Ok(out.flush()?)
    }

    pub fn show_replication(
        &mut self,
        time: Option<Duration>,
        ends: Option<[SocketAddr; 2]>,
        mut message: Value,
    ) -> Result {
        self.replication_messages += 1;
        let mut out = io::stdout().lock();
        if self.as_json {
            if let Some(([from, to], time)) = ends.zip(time) {
                message["time"] = (time.as_micros() as f64 / 1e6).into();
                message["from"] = from.to_string().into();
                message["to"] = to.to_string().into();
            }
            writeln!(out, "{message}")?;
        } else {
            let [stream, kind] =
                ["stream", "kind"].map(|key| message.as_object_mut().and_then(|it| it.remove(key)));
            let [stream, kind] =
                [&stream, &kind].map(|it| it.as_ref().and_then(Value::as_str).unwrap_or_default());
            writeln!(out, "{}{stream} stream: {kind} {}", place(time, ends), pairs(&message))?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result {
        if self.other_connections > 0 {
            warn(format_args!(
                "passed over {} without RocketMQ frames",
                counted(self.other_connections, "connection")
            ));
        }
        if self.totals.is_empty() && self.replication_messages == 0 {
            return Err("no RocketMQ frame was found".into());
        }
        if !self.as_json && !self.totals.is_empty() {
            self.sum_up(&mut io::stdout().lock())?;
        }
        if !self.as_json && self.replication_messages > 0 {
            writeln!(io::stdout(), "{} of replication", counted(self.replication_messages, "message"))?;
        }
        Ok(())
    }

    fn sum_up(&self, out: &mut impl Write) -> io::Result<()> {
        let name = |code: &Option<RequestCode>| code.map_or("(not seen)".into(), title);
        let width = self.totals.keys().map(|code| name(code).len()).max().unwrap_or(0);
        writeln!(out, "\n{:width$}  REQUESTS  REPLIES  FAILED    MEAN MS     MAX MS", "REQUEST")?;
        for (code, Totals { requests, replies, failed, timed, latency, longest }) in &self.totals {
            let [mean, longest] = [millis(*latency) / *timed as f64, millis(*longest)]
                .map(|millis| if *timed == 0 { "-".into() } else { format!("{millis:.3}") });
            writeln!(
                out,
                "{:width$}  {requests:8}  {replies:7}  {failed:6}  {mean:>9}  {longest:>9}",
                name(code)
            )?;
        }
        let requests: u64 = self.totals.values().map(|totals| totals.requests).sum();
        let replies: u64 = self.totals.values().map(|totals| totals.replies).sum();
        writeln!(out, "{}: {requests} requests, {replies} replies", counted(requests + replies, "frame"))
    }
}

fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

/// The time and the addresses, as far as they are known, each with a space after it.
fn place(time: Option<Duration>, ends: Option<[SocketAddr; 2]>) -> String {
    let time = time.map(|time| {
        let seconds = time.as_secs();
        format!(
            "{:02}:{:02}:{:02}.{:06} ",
            seconds / 3600 % 24,
            seconds / 60 % 60,
            seconds % 60,
            time.subsec_micros()
        )
    });
    time.into_iter().chain(ends.map(|[from, to]| format!("{from} > {to} "))).collect()
}

fn title(code: RequestCode) -> String {
    dledger::name(code).map_or_else(|| code.to_string(), |name| format!("{name} ({})", code.0))
}

pub fn heading(Seen { frame, ends, time, request, latency }: &Seen) -> String {
    let result = frame.response_code().map(|code| match dledger::result(frame, *request) {
        Some(result) => result.to_string(),
        None => code.to_string(),
    });
    let parts = [
        Some(format!("{}#{}", place(*time, *ends), frame.opaque())),
        result.map(|result| format!("reply {result}{}", if request.is_some() { " to" } else { "" })),
        request.map(title),
        frame.flags().is_oneway().then(|| "oneway".into()),
        latency.map(|latency| format!("after {:.3} ms", millis(latency))),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" ")
}

fn write_details(content: &Object, out: &mut impl Write) -> io::Result<()> {
    let mut write_line = |label: &str, text: String| writeln!(out, "    {label:7} {text}");
    for (member, label) in [("fields", "fields"), ("other_fields", "others")] {
        if let Some(text) = content.get(member).map(pairs).filter(|text| !text.is_empty()) {
            write_line(label, text)?;
        }
    }
    for member in ["remark", "body", "error"] {
        if let Some(value) = content.get(member) {
            write_line(member, shortened(value))?;
        }
    }
    if let Some(Value::Array(messages)) = content.get("messages") {
        for message in messages {
            write_line("message", pairs(message))?;
        }
    } else if !content.contains_key("body") && content["body_len"] != 0 {
        write_line("body", counted(content["body_len"].as_u64().unwrap_or(0), "byte"))?;
    }
    Ok(())
}

fn pairs(object: &Value) -> String {
    let pair = |(name, value): (&String, _)| {
        let name = shortened(&name.as_str().into());
        format!("{}={}", name.trim_matches('"'), shortened(value))
    };
    Vec::from_iter(object.as_object().into_iter().flatten().map(pair)).join(" ")
}

fn shortened(value: &Value) -> String {
    let mut start = Start { text: String::new(), room: MAX_VALUE_LEN };
    if write!(start, "{}", escape::Json(value)).is_err() {
        start.text.push('…');
    }
    start.text
}

/// Keeps the start of what is written to it, and fails when more comes than it has room for.
struct Start {
    text: String,
    /// In characters.
    room: usize,
}

impl fmt::Write for Start {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            self.room = self.room.checked_sub(1).ok_or(fmt::Error)?;
            self.text.push(character);
        }
        Ok(())
    }
}
