//! Finding the frames: in each kind of input, through TCP's disorder, and around damage.

use serde_json::Value;
use support::programs::example;

use super::captures::{Form, PLAIN, Segment, recorded_segments, recording};
use super::{frames, inspect, request};
use crate::mocks::run;

/// Holds frames against `spec/vectors/cluster.txt`.
#[track_caller]
fn assert_is_the_recording((frames, errors): (Vec<Value>, String), what: impl std::fmt::Debug) {
    let count = |test: &dyn Fn(&Value) -> bool| frames.iter().filter(|frame| test(frame)).count();
    let by_request = [11, 14, 15, 34, 35, 38, 40, 103, 105, 310].map(|code| {
        [false, true].map(|reply| count(&|it| it["request_code"] == code && it["response"] == reply))
    });
    let expected = [[16, 8], [8, 8], [8, 0], [10, 10], [8, 8], [2, 2], [2, 0], [3, 3], [9, 9], [12, 12]];
    assert_eq!((frames.len(), by_request, &*errors), (138, expected, ""), "{what:?}");
    let tests: [&dyn Fn(&Value) -> bool; 4] = [
        &|it| it["encoding"] == "binary",
        &|it| it["failed"] == true,
        &|it| it["latency_ms"].is_number(),
        &|it| it.get("error").is_some(),
    ];
    assert_eq!(tests.map(count), [26, 4, 60, 0], "{what:?}");
}

/// Requests with the opaques from 0, from one port to another, each in a segment of its own.
fn asking(count: i32, first_sequence: u32) -> Vec<Segment> {
    let syn = Segment { ports: (40_000, 1234), sequence: first_sequence, is_syn: true, ..Segment::default() };
    let mut next = first_sequence.wrapping_add(1);
    let segment = |opaque| {
        let bytes = request(105, opaque, &[("topic", "orders")], b"");
        let sequence = next;
        next = next.wrapping_add(bytes.len() as u32);
        Segment { sequence, bytes, is_syn: false, ..syn.clone() }
    };
    [syn.clone()].into_iter().chain((0..count).map(segment)).collect()
}

fn opaques(input: &[u8]) -> (Vec<i64>, String) {
    let (frames, errors) = frames(input);
    (frames.iter().map(|frame| frame["opaque"].as_i64().unwrap()).collect(), errors)
}

#[test]
fn the_recording_is_read_from_a_file_and_summed_up() {
    assert_is_the_recording(frames(&recording()), "as it is");
    let (status, out, _) =
        run(example("inspect").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/spec/vectors/cluster.pcap")));
    let row = out.lines().find(|line| line.starts_with("GET_ROUTEINFO_BY_TOPIC")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace().skip(2).take(3)), ["9", "9", "4"]);
    assert_eq!((status, out.lines().last()), (0, Some("138 frames: 78 requests, 60 replies")));
}

#[test]
fn every_format_and_link_gives_the_same_frames_and_latencies() {
    let segments = recorded_segments();
    let mut random = fastrand::Rng::with_seed(1);
    for (link, is_v6, is_pcapng) in
        [0, 1, 101, 113, 276].into_iter().flat_map(|link| (0..4).map(move |n| (link, n % 2 == 1, n / 2 == 1)))
    {
        let form = Form { link, is_v6, is_pcapng, is_big_endian: random.bool(), has_nanos: random.bool() };
        let read = frames(&form.write(&segments));
        let mut with_bytes = segments.iter().filter(|segment| !segment.bytes.is_empty());
        let asked = with_bytes.clone().take_while(|it| it.ports.0 == 52_014).last().unwrap().micros;
        let answered = with_bytes.find(|it| it.ports.1 == 52_014).unwrap().micros;
        assert_eq!(read.0[1]["latency_ms"], (answered - asked) as f64 / 1000.0, "{form:?}");
        assert_eq!(read.0[1]["to"], if is_v6 { "[::1]:52014" } else { "127.0.0.1:52014" });
        assert_is_the_recording(read, form);
    }
}

#[test]
fn segments_may_be_cut_repeated_and_reordered_with_or_without_their_handshake() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut segments = Vec::new();
        for whole in recorded_segments().into_iter().filter(|segment| seed % 2 == 0 || !segment.is_syn) {
            let piece = |from: usize, to: usize| Segment {
                sequence: whole.sequence.wrapping_add(from as u32),
                bytes: whole.bytes[from..to].into(),
                ..whole.clone()
            };
            let len = whole.bytes.len();
            let mut cuts = [(); 2].map(|()| random.usize(..=whole.bytes.len()));
            cuts.sort();
            segments.extend([piece(0, cuts[1]), piece(cuts[0], len)]);
            segments.extend(random.bool().then(|| piece(cuts[0], cuts[1])));
        }
        segments.chunks_mut(20).for_each(|near| random.shuffle(near));
        assert_is_the_recording(frames(&PLAIN.write(&segments)), seed);
    }
}

#[test]
fn sequence_numbers_wrap_and_ports_are_used_again() {
    let segments = [asking(3, u32::MAX - 200), asking(2, 77)].concat();
    assert_eq!(opaques(&PLAIN.write(&segments)), (vec![0, 1, 2, 0, 1], String::new()));
}

#[test]
fn a_capture_may_start_inside_a_frame_and_lose_a_packet() {
    let mut segments = asking(5, 1000).split_off(1);
    let len = segments[0].bytes.len();
    segments[0].bytes.drain(..30);
    segments[0].sequence += 30;
    segments.remove(2);
    let (found, errors) = opaques(&PLAIN.write(&segments));
    assert_eq!(found, [1, 3, 4]);
    assert!(
        errors.contains(&format!("40000 > 127.0.0.1:1234: skipped {} bytes before #1", len - 30)),
        "{errors}"
    );
    assert!(errors.contains(&format!("lacks {len} bytes before #3")), "{errors}");
}

#[test]
fn other_protocols_are_passed_over() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise = Vec::from_iter((0..60_000).map(|_| random.u8(..3)));
    let others = [&b"GET / HTTP/1.1\r\n\r\n"[..], b"\0\0\0\x06\0\0\0\x02{}", &noise].into_iter().zip(80..);
    let others = others.map(|(bytes, port)| Segment {
        ports: (50_000, port),
        bytes: bytes.into(),
        ..Segment::default()
    });
    let (found, errors) = opaques(&PLAIN.write(&Vec::from_iter(others.chain(asking(2, 1)))));
    assert_eq!(
        (found, &*errors),
        (vec![0, 1], "inspect: passed over 3 connections without RocketMQ frames\n")
    );
}

#[test]
fn a_cut_capture_gives_every_frame_before_the_cut() {
    for form in [PLAIN, Form { is_pcapng: true, ..PLAIN }] {
        let mut segments = asking(3, 1);
        let last = segments.pop().unwrap();
        segments[2].bytes.extend(&last.bytes);
        let file = form.write(&segments);
        for (cut, count) in [(10, 2), (last.bytes.len() + 20, 1), (form.record(&segments[2]).len() - 5, 1)] {
            let (found, errors) = opaques(&file[..file.len() - cut]);
            assert_eq!(found, Vec::from_iter(0..count), "{form:?}, {cut}");
            assert!(errors.contains("cut short"), "{errors}");
        }
    }
}

#[test]
fn a_damaged_record_costs_only_its_own_frame() {
    for (form, fill) in [(false, 0), (false, 0xFF), (true, 0), (true, 0xFF)]
        .map(|(is_pcapng, fill)| (Form { is_pcapng, ..PLAIN }, fill))
    {
        let segments = Vec::from_iter(
            asking(4, 1).into_iter().map(|it| Segment { micros: 1_800_000_000_000_000, ..it }),
        );
        let mut file = form.write(&segments);
        let at = form.write(&segments[..2]).len();
        file[at..at + 16].fill(fill);
        let (found, errors) = opaques(&file);
        assert_eq!(found, [0, 2, 3], "{form:?}");
        let end = at + form.record(&segments[2]).len() - 1;
        assert!(errors.contains(&format!("skipped its bytes {at} to {end}")), "{errors}");
    }
}

#[test]
fn no_damage_makes_it_crash() {
    let forms = [PLAIN, Form { is_pcapng: true, link: 113, is_v6: true, ..PLAIN }];
    let files = forms.map(|form| form.write(&recorded_segments()[..60]));
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut file = files[seed as usize % 2].clone();
        for _ in 0..100 {
            let at = random.usize(4..file.len());
            file[at] = [0, 0xFF, random.u8(..)][random.usize(..3)];
        }
        let (status, _, errors) = inspect(&[], &file);
        assert!(status <= 1 && !errors.is_empty(), "seed {seed}: {errors}");
    }
}

#[test]
fn a_stream_is_read_around_rubbish_and_a_wrong_length() {
    let [first, mut second, third, fourth] = [0, 1, 2, 3].map(|opaque| request(10, opaque, &[], b"body"));
    second[1] = 1;
    let (found, errors) = opaques(&[b"rubbish", &first[..], &second, &third, &fourth[..50]].concat());
    assert_eq!(found, [0, 2]);
    let skips = [(7, "before #0"), (second.len(), "before #2"), (50, "at the end")];
    let said = skips.map(|(len, place)| format!("inspect: skipped {len} bytes {place}: no whole frame\n"));
    assert!(said.iter().all(|line| errors.contains(line)), "{errors}");
}

#[test]
fn hex_is_read_as_people_paste_it() {
    let bytes = [request(106, 7, &[], b""), request(10, 8, &[], &[b'x'; 40_000])].concat();
    let spaced = |format: fn(&u8) -> String, gap| Vec::from_iter(bytes.iter().map(format)).join(gap);
    let utf16 =
        format!("\u{FEFF}{}\r\n", hex::encode(&bytes)).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        hex::encode(&bytes),
        format!("\u{FEFF}\t{}\r\n", spaced(|byte| format!("{byte:02X}"), " \r\n")),
        spaced(|byte| format!("{byte:02x}"), "\u{A0}\u{3000}"),
        spaced(|byte| format!("0x{byte:02x}"), ", "),
    ];
    for text in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(opaques(&text), (vec![7, 8], String::new()));
    }
    let (found, errors) = opaques(format!("{}\n0g", hex::encode(&bytes)).as_bytes());
    assert!(
        found == [7, 8] && errors.contains("line 2: 'g' is no hex") && errors.contains("half a byte"),
        "{errors}"
    );
}

#[test]
fn input_without_frames_is_a_failure_that_says_why() {
    let unknown_link = Form { link: 105, ..PLAIN }.write(&asking(1, 1));
    let cases = [
        (&b""[..], "no RocketMQ frame"),
        (&recording()[..10], "header is cut"),
        (&unknown_link, "link type 105"),
    ];
    for (input, cause) in cases {
        let (status, out, errors) = inspect(&[], input);
        assert!(status == 1 && out.is_empty() && errors.contains(cause), "{errors}");
    }
    assert!(run(example("inspect").arg("no-such-file")).2.starts_with("inspect: no-such-file: "));
}

#[test]
fn a_frame_that_has_lost_bytes_swallows_no_other() {
    let mut cut = request(10, 0, &[], &[b'x'; 400]);
    cut.truncate(cut.len() - 150);
    let (found, errors) = opaques(
        &[cut, request(106, 1, &[], b""), request(106, 2, &[], b""), request(106, 3, &[], b"")].concat(),
    );
    assert!(
        found == [1, 2, 3] && errors.contains("body incomplete: #0 SEND_MESSAGE (10)"),
        "{found:?} {errors}"
    );
}

#[test]
fn a_request_that_is_cut_still_types_and_times_its_reply() {
    let mut segments = recorded_segments();
    let sends = segments
        .iter_mut()
        .filter(|it| it.bytes.len() > 100 && it.bytes.ends_with(b"message 0") && it.ports.0 == 38_318);
    assert_eq!(sends.map(|send| send.bytes.pop()).count(), 1);
    let (found, errors) = frames(&PLAIN.write(&segments));
    let replies = found.iter().filter(|it| it["request_code"] == 310 && it["latency_ms"].is_number());
    assert_eq!((found.len(), replies.count()), (137, 12));
    assert!(errors.contains("#6 SEND_MESSAGE_V2") && errors.contains("lacks 1 byte "), "{errors}");
}

#[test]
fn a_wrong_sequence_number_or_a_missed_handshake_loses_nothing_after_it() {
    let mut segments = asking(300, 1);
    segments.iter_mut().zip(0..).for_each(|(segment, second)| segment.micros = second * 1_000_000);
    segments[5].sequence ^= 1 << 20;
    segments.extend(asking(2, 3_000_000_000).split_off(1));
    let (mut found, _) = opaques(&PLAIN.write(&segments));
    found.sort();
    assert_eq!(found, Vec::from_iter([0, 0, 1].into_iter().chain(1..300)));
}

#[test]
fn a_lost_last_segment_is_known_by_its_acknowledgement() {
    let mut segments = asking(2, 1);
    let lost = segments.pop().unwrap();
    let acknowledged = Some(lost.sequence + lost.bytes.len() as u32);
    segments.push(Segment { ports: (1234, 40_000), acknowledged, ..Segment::default() });
    let (found, errors) = opaques(&PLAIN.write(&segments));
    assert!(
        found == [0] && errors.contains(&format!("lacks {} bytes at the end", lost.bytes.len())),
        "{errors}"
    );
}

#[test]
fn a_proxy_header_in_front_of_a_connection_is_passed_over() {
    for header in crate::peer::PROXY_HEADERS {
        let stream = [header, &request(106, 1, &[], b""), &request(106, 2, &[], b"")].concat();
        // A byte to a segment, so that the header is cut at every place.
        let segments = stream.iter().zip(1..).map(|(&byte, sequence)| Segment {
            ports: (40_000, 9876),
            sequence,
            bytes: vec![byte],
            ..Segment::default()
        });
        let capture = PLAIN.write(&Vec::from_iter(segments));
        for input in [&stream, &capture, &hex::encode(&stream).into_bytes()] {
            let (found, errors) = frames(input);
            assert_eq!((found.len(), &*errors), (2, ""), "{header:?}");
        }
    }
}
