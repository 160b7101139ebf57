//! The testee of `spec/conformance.md`: answers a line of JSON with a line of JSON.

mod testee;

use std::io::{self, BufRead, Write};

use serde_json::{Value, json};

fn main() -> io::Result<()> {
    let mut out = io::stdout().lock();
    for line in io::stdin().lock().split(b'\n') {
        let question = serde_json::from_slice::<Value>(&line?).map_err(|error| error.to_string());
        match question
            .and_then(|question| testee::answer(question["op"].as_str().unwrap_or_default(), &question["in"]))
        {
            Ok(answer) => writeln!(out, "{}", json!({ "out": answer }))?,
            Err(error) => writeln!(out, "{}", json!({ "error": error }))?,
        }
        out.flush()?;
    }
    Ok(())
}
