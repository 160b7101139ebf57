//! Requests of the caller and of brokers, and what is added to them.

use rocketmq_wire::client::{Client, Event, Inbound, RequestError, Target};
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Envelope, Flags, Format};
use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
use rocketmq_wire::protocol::{AnyRequest, BrokerId, Call};
use rocketmq_wire::transport::{self, Refused};

use super::cluster::*;

/// Fields that satisfy the header of every request that a broker makes.
const FIELDS: &str = "topic group consumerGroup producerGroup clientId liteTopic timestamp isForce \
    tranStateTableOffset commitLogOffset defaultTopic defaultTopicQueueNums queueId sysFlag bornTimestamp flag \
    bornHost storeHost storeTimestamp";

/// Has "b1" make a request, and gives the client with what it has reported.
fn called(code: i32, flags: Flags, fields: &'static str) -> (Rig<Client>, Vec<Inbound>) {
    let mut rig = cluster(&["b1"]);
    rig.ask("b1");
    let mut envelope = Envelope::request(RequestCode(code), Format::default());
    (envelope.opaque, envelope.flags) = (77, flags);
    envelope.extra.extend(fields.split_whitespace().map(|key| (key.into(), "1".into())));
    rig.receive(rig.conn("b1"), envelope.to_frame(&(), b"").unwrap().as_bytes());
    let inbound = rig.noted(|event| if let Event::Request(it) = event { Some(it.clone()) } else { None });
    let inbound = inbound.map(|(_, inbound)| inbound).collect();
    (rig, inbound)
}

/// A client that has looked up, sent, beaten, asked and left.
fn after_every_kind_of_request(transport: transport::Config) -> Rig<Client> {
    let mut rig = cluster_with(config().transport(transport), route(&["b1"], 2));
    rig.send();
    rig.ask("b1");
    rig.run_to(10);
    rig.input(Client::shutdown);
    rig.run_to(20);
    assert_eq!(rig.sent.len(), 5);
    rig
}

#[test]
fn a_request_goes_to_its_target() {
    let mut rig = cluster_with(config(), with_slave());
    rig.watch("orders");
    for (target, host) in [
        (Target::NameServer, "ns"),
        (Target::Master("b1"), "b1"),
        (Target::Reader("b1"), "b1"),
        (Target::Member("b1", BrokerId(1)), "s1"),
        (Target::Address(&address("b3")), "b3"),
    ] {
        let asked = rig.try_ask(target).unwrap();
        let told = rig.input(|client, now| client.oneway(now, target, change())).unwrap();
        assert!(rig.sends().ends_with(&[(rig.end_of(told).0, host); 2]), "{target:?}");
        rig.run_to(rig.end_of(told).0 + 5);
        assert!(rig.end_of(asked).1.is_ok());
    }
    for target in [Target::Master("b2"), Target::Reader("b2"), Target::Member("b1", BrokerId(2))] {
        assert!(matches!(rig.try_ask(target), Err(Refused::UnknownBroker { .. })));
    }
}

#[test]
fn a_request_has_three_seconds_unless_it_says_otherwise_or_is_cancelled() {
    for to in [Target::NameServer, Target::Address(&address("ns"))] {
        let mut rig = cluster(&[]);
        rig.script("ns", Host::Silent);
        let [plain, cancelled] = [(); 2].map(|()| rig.try_ask(to).unwrap());
        let long =
            rig.input(|client, now| client.request_within(now, to, change(), ms(20_000))).unwrap().id();
        for at in [100, 200] {
            rig.run_to(at);
            rig.input(|client, now| client.cancel(now, cancelled));
        }
        rig.run_to(30_000);
        assert_eq!([plain, cancelled, long].map(|id| rig.end_of(id).0), [3000, 100, 20_000]);
        let error = rig.end_of(cancelled).1.unwrap_err();
        assert_eq!(matches!(error, RequestError::NoAnswer(_)), to == Target::NameServer);
        assert!(error.to_string().contains("cancelled"), "{error}");
    }
}

#[test]
fn the_requests_of_brokers_reach_the_caller_typed() {
    for code in [39, 40, 220, 221, 307, 309, 326] {
        let (rig, inbound) = called(code, Flags::REQUEST, FIELDS);
        use AnyRequest::*;
        let typed = match only(inbound.iter()).request().unwrap() {
            CheckTransaction(_) => 39,
            NotifyConsumersChanged(_) => 40,
            ResetClientOffsets(_) => 220,
            GetConsumerStatus(_) => 221,
            GetConsumerRunningInfo(_) => 307,
            ConsumeDirectly(_) => 309,
            PushReplyMessage(_) => 326,
            other => panic!("{other:?}"),
        };
        assert_eq!((typed, rig.sent.len()), (code, 1));
    }
}

#[test]
fn the_caller_answers_a_broker_while_the_connection_lasts() {
    let (mut rig, inbound) = called(326, Flags::REQUEST, FIELDS);
    let Ok(AnyRequest::PushReplyMessage(request)) = inbound[0].request() else { panic!("{inbound:?}") };
    let (conn, reply) = (inbound[0].conn, request.answer(&(), &()).unwrap());
    rig.input(|client, now| client.reply(now, conn, &reply)).unwrap();
    assert_eq!((rig.sent[1].frame.opaque(), rig.sent[1].frame.response_code()), (77, Some(OK)));
    rig.reset(conn);
    assert_eq!(rig.input(|client, now| client.reply(now, conn, &reply)), Err(Refused::Closed));
}

#[test]
fn the_client_itself_refuses_other_requests_and_bad_headers_unless_they_are_oneway() {
    for (code, flags, answer) in [
        (105, Flags::REQUEST, Some(ResponseCode::REQUEST_CODE_NOT_SUPPORTED)),
        (9000, Flags::REQUEST, Some(ResponseCode::REQUEST_CODE_NOT_SUPPORTED)),
        (307, Flags::REQUEST, Some(ResponseCode::SYSTEM_ERROR)),
        (9000, Flags::ONEWAY, None),
    ] {
        let (rig, inbound) = called(code, flags, "topic");
        assert_eq!((inbound, rig.sent.get(1).and_then(|sent| sent.frame.response_code())), (vec![], answer));
    }
}

#[test]
fn extra_fields_go_on_every_request_and_those_of_a_call_win() {
    let transport = transport::Config::default().extra_fields(vec![("zone".into(), "east".into())]);
    let rig = after_every_kind_of_request(transport.clone());
    assert!(rig.sent.iter().all(|sent| sent.frame.field("zone").unwrap() == "east"));

    let mut rig = cluster_with(config().transport(transport), route(&[], 0));
    let call = change().extra_fields(&[("zone", "west")]);
    rig.input(|client, now| client.request(now, Target::NameServer, call)).unwrap();
    let frame = &rig.sent[0].frame;
    assert_eq!([frame.field("zone").unwrap(), frame.fields()["zone"].clone()], ["west"; 2]);
}

#[cfg(feature = "acl")]
#[test]
fn every_request_is_signed_after_its_extra_fields_are_added() {
    use rocketmq_wire::acl::{self, Credentials, SignatureError};
    let transport = transport::Config::default().extra_fields(vec![("zone".into(), "east".into())]);
    let rig = after_every_kind_of_request(transport.credentials(Some(Credentials::new("alice", "secret"))));
    for frame in rig.sent.iter().map(|sent| &sent.frame) {
        assert_eq!((acl::access_key(frame).unwrap(), acl::verify(frame, "secret")), ("alice".into(), Ok(())));
        let mut without = frame.envelope::<()>();
        without.extra.retain(|(key, _)| key != "zone");
        let without = without.to_frame(&(), frame.body()).unwrap();
        assert_eq!(acl::verify(&without, "secret"), Err(SignatureError::Wrong));
    }
}

#[cfg(feature = "acl")]
#[test]
fn a_send_has_the_signature_that_java_gives_it() {
    use rocketmq_wire::acl::Credentials;
    use rocketmq_wire::frame::{Encoding, Format, Frame};
    use rocketmq_wire::protocol::send::{SendHeader, SendMessage};
    use support::bench::corpus;

    let credentials = Credentials::new("order-service", "bench-secret");
    for encoding in [Encoding::Json, Encoding::Binary] {
        // Of a repeated key the last counts, and an earlier signature does not.
        let extra = vec![("b".into(), "hidden".into()), ("Signature".into(), "stale".into())];
        let transport = transport::Config::default().format(Format::default().encoding(encoding));
        let transport = transport.extra_fields(extra).credentials(Some(credentials.clone()));
        let mut rig = cluster_with(config().transport(transport), route(&[], 0));
        for record in corpus::records("send-signed.bin") {
            let javas = Frame::parse(record).unwrap();
            let header: SendHeader = javas.header().unwrap();
            let extra = [("b", &*header.topic)];
            let call = Call::<SendMessage>::with_raw_body(&header, javas.body()).extra_fields(&extra);
            rig.input(|client, now| client.request(now, Target::Address(&address("b1")), call)).unwrap();
            let ours = rig.frames(SEND).pop().unwrap();
            assert_eq!((ours.encoding(), ours.fields()), (encoding, javas.fields()));
        }
    }
}

#[test]
fn every_reply_can_be_seen_raw() {
    for (report, count) in [(false, 0), (true, 5)] {
        let rig = after_every_kind_of_request(transport::Config::default().report_replies(report));
        let seen = rig.noted(|event| match event {
            Event::Transport(transport::Event::Reply { conn, frame, .. }) => Some((*conn, frame.opaque())),
            _ => None,
        });
        let asked = rig.sent.iter().map(|sent| (sent.conn, sent.frame.opaque()));
        assert!(seen.map(|(_, reply)| reply).eq(asked.take(count)));
    }
}

#[test]
fn the_counters_add_up() {
    let mut rig = cluster_with(config().name_servers(list(&["n1", "n2"])), route(&[], 0));
    let header = GetRouteHeader::new("orders");
    rig.input(|client, now| client.request(now, Target::NameServer, Call::<GetRoute>::new(&header))).unwrap();
    rig.ask("b1");
    rig.run_to(3000);
    let (stats, written) =
        (rig.machine.stats(), rig.sent.iter().map(|sent| sent.frame.as_bytes().len() as u64));
    assert_eq!((stats.transport.requests, stats.transport.replies, stats.transport.timeouts), (3, 1, 2));
    assert_eq!((stats.failovers, stats.transport.bytes_written), (1, written.sum()));
}
