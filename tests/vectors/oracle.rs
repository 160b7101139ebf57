//! Asks Apache's own jars again for the answers that the vectors attribute to them.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, thread};

use serde_json::{Value, json};
use support::judge;

const DROPS_FORBIDDEN_TABLE: &str = "response.body.forbiddenTable.copied";
const REFUSES_BARE_KEY: &str = "not support unquoted name";

/// Recorded exchanges that Java cannot repeat, each with a part of the judge's verdict.
const JAVA_FAILS: [(&str, &str); 4] = [
    // Reading the body loses the entries of `forbiddenTable`.
    ("5.0.0/admin/GET_ALL_SUBSCRIPTIONGROUP_CONFIG/6", DROPS_FORBIDDEN_TABLE),
    ("5.0.0/slave/GET_ALL_SUBSCRIPTIONGROUP_CONFIG/1", DROPS_FORBIDDEN_TABLE),
    ("5.3.3/admin/GET_ALL_SUBSCRIPTIONGROUP_CONFIG/3", DROPS_FORBIDDEN_TABLE),
    // fastjson2 cannot skip an unknown member that holds a bare integer key, though it wrote this one.
    ("5.5.0/slave/GET_ALL_CONSUMER_OFFSET/2", REFUSES_BARE_KEY),
];

#[test]
#[ignore = "needs a JDK and Maven"]
fn java_gives_the_recorded_answers() {
    let release = env::var("ROCKETMQ_VERSION").unwrap_or("5.5.0".into());
    let mut vectors = judge::vectors("");
    vectors.retain(|vector| vector["from"] == release);
    assert!(!vectors.is_empty(), "no vector is from release {release}");

    let mut known = JAVA_FAILS.to_vec();
    known.retain(|(name, _)| name.starts_with(&release));
    let mut oracle = Oracle::start(&release);
    let mut surprises = Vec::new();
    for vector in &vectors {
        let Err(fault) = judge::check(vector, oracle.ask(vector)) else { continue };
        println!("FAIL {} {}\n     {fault}", vector["op"], vector["name"]);
        match known.iter().position(|(name, reason)| vector["name"] == *name && fault.contains(reason)) {
            Some(at) => _ = known.remove(at),
            None => surprises.push(&vector["name"]),
        }
    }
    println!("{} vectors are from {release}", vectors.len());
    assert!(surprises.is_empty(), "not listed as failing in this way: {surprises:?}");
    assert!(known.is_empty(), "listed, but did not fail: {known:?}");
}

pub struct Oracle {
    process: Child,
    answers: Receiver<String>,
    patience: Duration,
}

impl Oracle {
    pub fn start(release: &str) -> Oracle {
        let mut process = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/spec/oracle/oracle"))
            .arg(release)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("spec/oracle/oracle starts");
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let (sender, answers) = mpsc::channel();
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        // The first answer may wait for Maven and javac.
        Oracle { process, answers, patience: Duration::from_secs(600) }
    }

    /// Panics if the oracle dies or hangs, since an `Err` would pass for Java's refusal.
    pub fn ask(&mut self, vector: &Value) -> Result<Value, String> {
        let request = format!("{}\n", json!({ "op": vector["op"], "in": vector["in"] }));
        self.process.stdin.as_mut().unwrap().write_all(request.as_bytes()).expect("the oracle is running");
        let line = self.answers.recv_timeout(self.patience);
        let line = line.unwrap_or_else(|error| panic!("no answer to {request}: {error}"));
        self.patience = Duration::from_secs(30);
        let answer: Value = serde_json::from_str(&line).expect("the oracle writes JSON");
        match (answer.get("out"), answer.get("error")) {
            (Some(out), None) => Ok(out.clone()),
            (None, Some(Value::String(error))) => Err(error.clone()),
            _ => panic!("neither an output nor an error: {line}"),
        }
    }
}

impl Drop for Oracle {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
