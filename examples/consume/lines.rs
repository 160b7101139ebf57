//! The line of each delivery, written by a thread of its own, since standard output may stall.

use std::io::{self, Write};
use std::sync::mpsc::{self, Sender};
use std::thread;

use rocketmq_wire::consumer::Delivery;
use serde::Serialize;

use crate::drivers::escape;
use crate::inbox::News;

/// How many bytes of a body a readable line shows.
const SHOWN_LEN: usize = 60;

#[derive(Clone, Copy)]
pub enum Form {
    Readable,
    Json,
}

/// Starts the thread. It answers each batch with [`News::Printed`].
pub fn start(form: Form, tell: impl Fn(News) + Send + 'static) -> io::Result<Sender<Vec<Delivery>>> {
    let (sender, batches) = mpsc::channel::<Vec<Delivery>>();
    thread::Builder::new().spawn(move || {
        for batch in batches {
            tell(News::Printed(print(form, &batch).map(|()| batch)));
        }
    })?;
    Ok(sender)
}

fn print(form: Form, batch: &[Delivery]) -> io::Result<()> {
    let mut text = Vec::new();
    for delivery in batch {
        match form {
            Form::Readable => write_readable(&mut text, delivery)?,
            Form::Json => write_json(&mut text, delivery)?,
        }
    }
    let mut out = io::stdout().lock();
    out.write_all(&text)?;
    out.flush()
}

fn write_readable(out: &mut impl Write, delivery: &Delivery) -> io::Result<()> {
    let queue = delivery.queue();
    let body = delivery.body();
    write!(
        out,
        "{}\t{}\t{}\t{}\tattempt {}\t{}\t{}",
        delivery.topic().escape_debug(),
        queue.broker_name.escape_debug(),
        queue.queue_id,
        delivery.offset(),
        delivery.attempt(),
        delivery.properties().tags().unwrap_or("-").escape_debug(),
        String::from_utf8_lossy(&body[..body.len().min(SHOWN_LEN)]).escape_debug(),
    )?;
    if body.len() > SHOWN_LEN {
        write!(out, "… ({} bytes)", body.len())?;
    }
    writeln!(out)
}

#[derive(Serialize)]
struct JsonLine<'a> {
    topic: &'a str,
    broker: &'a str,
    queue: i32,
    offset: i64,
    tags: Option<&'a str>,
    keys: Option<&'a str>,
    attempt: u32,
    #[serde(flatten)]
    body: Body<'a>,
}

#[derive(Serialize)]
enum Body<'a> {
    #[serde(rename = "body")]
    Text(&'a str),
    #[serde(rename = "body_hex")]
    Hex(String),
}

fn write_json(out: &mut impl Write, delivery: &Delivery) -> io::Result<()> {
    let queue = delivery.queue();
    let properties = delivery.properties();
    let line = JsonLine {
        topic: &delivery.topic(),
        broker: &queue.broker_name,
        queue: queue.queue_id,
        offset: delivery.offset(),
        tags: properties.tags(),
        keys: properties.keys(),
        attempt: delivery.attempt(),
        body: match str::from_utf8(delivery.body()) {
            Ok(text) => Body::Text(text),
            Err(_) => Body::Hex(hex::encode(delivery.body())),
        },
    };
    writeln!(out, "{}", escape::Json(serde_json::to_string(&line)?))
}
