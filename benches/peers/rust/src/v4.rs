//! The rocketmq-client-v4 crate. It has no typed reader for these headers and cannot write JSON frames.

use crate::harness::{Harness, cloned};
use crate::serde_baseline::{Reply, Send, given};
use rocketmq_client_v4::protocols::body::{message_body::MessageBody, topic_route_data::TopicRouteData};
use rocketmq_client_v4::protocols::header::send_message_request_header::SendMessageRequestHeaderV2;
use rocketmq_client_v4::protocols::{SerializeDeserialize, fixed_un_standard_json, mq_command::MqCommand};
use std::collections::HashMap;

fn fields(bytes: Vec<u8>) -> HashMap<String, String> {
    SendMessageRequestHeaderV2::bytes_1_to_map(bytes)
}

fn route(body: &Vec<u8>) -> Option<TopicRouteData> {
    serde_json::from_slice(&fixed_un_standard_json(body)).ok()
}

/// The crate stops at the route body; the rules for the queue list are its user's to write.
fn publish(route: &mut TopicRouteData) -> Vec<(&str, i32, &str)> {
    let mut queues = Vec::new();
    route.queueDatas.sort_by(|a, b| a.brokerName.cmp(&b.brokerName));
    for q in route.queueDatas.iter().filter(|q| q.perm & 2 != 0) {
        if let Some(master) = route
            .brokerDatas
            .iter()
            .find(|b| b.brokerName == q.brokerName)
            .and_then(|b| b.brokerAddrs.get("0"))
        {
            queues.extend((0..q.writeQueueNums).map(|id| (&*q.brokerName, id, &**master)));
        }
    }
    queues
}

pub fn run(h: &Harness) {
    for (workload, file) in [
        ("send-decode-json", "send-json.bin"),
        ("send-decode-binary", "send-binary.bin"),
        ("reply-decode-json", "reply-json.bin"),
        ("reply-decode-binary", "reply-binary.bin"),
    ] {
        let frames = h.records(file);
        h.bench(workload, &frames, cloned, |frames, sink| {
            for c in frames.drain(..).map(MqCommand::convert_bytes_to_mq_command) {
                sink.num(c.req_code).num(c.opaque).num(c.request_flag);
                match (c.header_serialize_method, c.req_code) {
                    (0, 310) => serde_json::from_slice::<Send>(&c.e_body).unwrap().consume(sink),
                    (0, _) => serde_json::from_slice::<Reply>(&c.e_body).unwrap().consume(sink),
                    (_, code) => {
                        let f = fields(c.e_body);
                        let n = |key| f[key].parse::<i64>().unwrap();
                        if code == 310 {
                            sink.text(&f["a"])
                                .text(&f["b"])
                                .text(&f["c"])
                                .num(n("d"))
                                .num(n("e"))
                                .num(n("f"))
                                .num(n("g"))
                                .num(n("h"));
                            sink.text(&f["i"])
                                .num(n("j"))
                                .num(f["k"] == "true")
                                .num(n("l"))
                                .num(f["m"] == "true")
                                .text(&f["n"]);
                        } else {
                            sink.text(&f["msgId"])
                                .num(n("queueId"))
                                .num(n("queueOffset"))
                                .text(&f["transactionId"]);
                        }
                    }
                }
                if c.req_code == 310 {
                    sink.bytes(&c.body);
                }
            }
        });
    }

    let frames = h.records("send-json.bin");
    let given = given(&frames);
    let typed = |&Send { ref a, ref b, ref c, d, e, f, g, h, ref i, j, k, l, m, .. }: &Send| {
        let [a, b, c, i] = [a, b, c, i].map(|s| s.to_string());
        SendMessageRequestHeaderV2 { a, b, c, d, e, f, g, h, i, j, k, l, m }
    };
    let given: Vec<_> =
        given.iter().map(|(opaque, header, body)| (opaque, typed(header), &*header.n, *body)).collect();
    h.bench(
        "send-encode-binary",
        &given,
        |order| Vec::from_iter(order.iter().map(|&g| (g, g.3.to_vec()))),
        |order, sink| {
            for (&(opaque, ref header, n, _), body) in order.drain(..) {
                // The crate's header lacks field n.
                let ext =
                    [&header.to_bytes_1()[..], b"\0\x01n", &(n.len() as u32).to_be_bytes(), n.as_bytes()]
                        .concat();
                let mut c = MqCommand::new_with_body(310, Vec::new(), ext, body);
                c.opaque = *opaque;
                let out = c.to_bytes();
                if sink.check {
                    crate::protocol::sends(&mut out[..].into(), sink)
                } else {
                    _ = sink.bytes(&out)
                }
            }
        },
    );

    let bodies = |file| h.records(file).iter().map(|r| r[4..].to_vec()).collect::<Vec<_>>();
    let pulls = bodies("pull.bin");
    h.bench("pull-decode", &pulls, cloned, |pulls, sink| {
        for m in pulls.drain(..).flat_map(MessageBody::decode_from_bytes) {
            let property = |key| m.properties.get(key).map_or("", |v| v);
            sink.text(&m.topic).num(m.queue_id).num(m.queue_offset).num(m.commit_log_offset);
            sink.text(property("TAGS")).text(property("KEYS")).bytes(&m.body);
        }
    });
    h.each("route-publish", &bodies("route.bin"), |body, sink| {
        for (broker, id, _) in publish(&mut route(body).unwrap()) {
            sink.text(broker).num(id);
        }
    });
}

pub fn read(kind: &str, input: &[u8]) -> Option<String> {
    Some(match kind {
        "frame" => {
            let c = MqCommand::convert_bytes_to_mq_command(input.to_vec());
            let json = c.header_serialize_method == 0 && c.e_len > 0;
            let f = if json { serde_json::from_slice(&c.e_body).ok()? } else { fields(c.e_body) };
            let k = f.get("k").map_or(String::new(), |k| format!("k={k}"));
            format!("{}|{}|{k}", c.req_code, String::from_utf8_lossy(&c.r_body))
        }
        "route" => {
            let mut route = route(&input.to_vec())?;
            if route.orderTopicConf.is_some() {
                return Some("no API".into());
            }
            publish(&mut route)
                .iter()
                .map(|(broker, id, master)| format!("{broker}/{id}@{master}"))
                .collect::<Vec<_>>()
                .join(" ")
        }
        "pull" => {
            let m = MessageBody::decode_from_bytes(input.to_vec()).into_iter().next()?;
            format!(
                "{}/{}/{}/{}",
                m.topic,
                m.queue_offset,
                m.properties.get("TAGS").map_or("", |t| t),
                m.body.len()
            )
        }
        _ => "no API".into(),
    })
}
