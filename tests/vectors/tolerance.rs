//! The crate and all four releases, on the [forms](crate::forms) that fastjson tolerates. The rule is to read
//! whatever any release reads, to the same value. `SEEDS=200` makes the run longer.

use fastrand::Rng;
use rocketmq_wire::frame::Frame;
use serde_json::{Value, json};
use support::judge::{self, schema};

use crate::forms::{self, FRAME_HEADER, Form};
use crate::oracle::Oracle;
use crate::schema::classes;
use crate::testee;

const RELEASES: [&str; 4] = ["4.9.7", "5.0.0", "5.3.3", "5.5.0"];

fn question(class: &str, text: &[u8]) -> Value {
    if class != FRAME_HEADER {
        return json!({ "op": "body.roundtrip", "in": { "class": class, "data": hex::encode(text) } });
    }
    let len = text.len() as u32;
    decoding(&[&(len + 4).to_be_bytes(), &len.to_be_bytes(), text].concat())
}

fn decoding(stream: &[u8]) -> Value {
    json!({ "op": "frames.decode", "in": { "stream": hex::encode(stream) } })
}

fn agree(question: &Value, want: &Value, got: &Result<Value, String>) -> Result<(), String> {
    judge::check(&json!({ "op": question["op"], "in": question["in"], "out": want }), got.clone())
}

/// Says whether any release reads the bent text.
fn compare(
    oracles: &mut [Oracle],
    class: &str,
    form: Form,
    [plain, bent]: &[Vec<u8>; 2],
) -> Result<bool, String> {
    let asked = question(class, bent);
    let ours = answer(&asked);
    let mut readings = Vec::new();
    for oracle in oracles {
        let Ok(out) = oracle.ask(&asked) else { continue };
        // A release that has passed over a name has not read it.
        if !form.is_respelling() || agree(&asked, &out, &oracle.ask(&question(class, plain))).is_ok() {
            readings.push((oracle, out));
        }
    }
    if form.is_refused && ours.is_ok() {
        return Err("the crate is said to refuse this".into());
    }
    if readings.is_empty() || form.is_refused {
        return Ok(!readings.is_empty());
    }
    let mut faults = Vec::new();
    for (oracle, out) in readings {
        match agree(&asked, &out, &ours) {
            Ok(()) if class == FRAME_HEADER => return check_forwarding(oracle, &asked, out).map(|()| true),
            Ok(()) => return Ok(true),
            Err(fault) => faults.push(fault),
        }
    }
    Err(faults.join("; "))
}

fn answer(question: &Value) -> Result<Value, String> {
    testee::answer(question["op"].as_str().unwrap(), &question["in"])
}

/// A release that reads a frame as the crate does must read the same from its copy under another opaque.
fn check_forwarding(oracle: &mut Oracle, asked: &Value, mut want: Value) -> Result<(), String> {
    let frame = Frame::parse(hex::decode(asked["in"]["stream"].as_str().unwrap()).unwrap()).unwrap();
    let forwarded = decoding(frame.with_opaque(-12345).unwrap().as_bytes());
    want["frames"][0]["opaque"] = json!(-12345);
    agree(&forwarded, &want, &oracle.ask(&forwarded)).map_err(|fault| format!("forwarded: {fault}"))
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn the_crate_reads_the_generated_forms_that_any_release_reads() {
    let seeds = std::env::var("SEEDS").map_or(20, |text| text.parse().expect("SEEDS is a number"));
    let mut oracles = RELEASES.map(Oracle::start);
    let mut bodies = Vec::from_iter(classes("bodies").map(|(class, _)| class));
    // Each class must meet both fastjson 1 and 2. A registration holds another class in 4.9.7 than later.
    bodies.retain(|class| {
        let releases = schema()["bodies"][class]["releases"].as_array().unwrap();
        releases.contains(&json!("5.3.3"))
            && releases.contains(&json!("5.5.0"))
            && *class != "RegisterBrokerBody"
    });
    let mut random = Rng::with_seed(1);
    let mut faults = Vec::new();
    let mut read_count = 0;
    for form in forms::all() {
        let read_before = read_count;
        for round in 0..seeds {
            let seed = random.u64(..);
            random.shuffle(&mut bodies);
            // Every fourth is a frame's header, if that has a place for the form.
            let mut candidates = (round % 4 == 0).then_some(&FRAME_HEADER).into_iter().chain(&bodies);
            let (class, texts) =
                candidates.find_map(|class| Some((class, forms::sample(class, form, seed)?))).unwrap();
            match compare(&mut oracles, class, form, &texts) {
                Ok(is_read) => read_count += usize::from(is_read),
                Err(fault) => {
                    let bent = texts[1].escape_ascii();
                    faults.push(format!("{:?} as {:?} in {class}: {fault}\n  {bent}", form.site, form.name));
                }
            }
        }
        if read_count == read_before {
            faults.push(format!("{:?} as {:?}: no release reads it", form.site, form.name));
        }
    }
    println!("{} forms; some release reads {read_count} of their texts", forms::all().len());
    faults.iter().for_each(|fault| println!("{fault}"));
    assert_eq!(faults.len(), 0, "disagreements");
}
