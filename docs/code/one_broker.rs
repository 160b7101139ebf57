// A cluster of one for the manual's examples, made with the codec alone.

use std::error::Error;
use std::io::{Read, Write};
use std::net::TcpListener;

use rocketmq_wire::bytes::BytesMut;
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Decoder, Envelope};
use rocketmq_wire::message::OffsetId;
use rocketmq_wire::protocol::routes::{BrokerData, QueueData, TopicRouteData};
use rocketmq_wire::protocol::send::SendReplyHeader;
use rocketmq_wire::protocol::{AnyRequest, BrokerId, Perm};

/// Starts to serve one client, as its name server and as the broker of every topic. Gives the address.
pub fn start() -> std::io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?.to_string();
    std::thread::spawn(|| serve(listener));
    Ok(address)
}

fn serve(listener: TcpListener) -> Result<(), Box<dyn Error + Send + Sync>> {
    let host = listener.local_addr()?;
    let mut broker = BrokerData::new("DefaultCluster", "broker-a");
    broker.addresses.insert(BrokerId::MASTER, host.to_string().into());
    let mut queues = QueueData::new("broker-a");
    queues.perm = Perm::READ_WRITE;
    queues.write_queues = 4;
    let mut route = TopicRouteData::default();
    route.brokers.push(broker);
    route.queues.push(queues);
    let stored = SendReplyHeader::new(OffsetId { host, offset: 0 }.to_string());

    let (mut socket, _) = listener.accept()?;
    let mut decoder = Decoder::new();
    let mut input = BytesMut::new();
    let mut buffer = [0; 4096];
    while let len @ 1.. = socket.read(&mut buffer)? {
        input.extend_from_slice(&buffer[..len]);
        while let Some(frame) = decoder.decode(&mut input)? {
            let reply = match AnyRequest::read(&frame) {
                Ok(AnyRequest::GetRoute(get)) => get.answer(&(), &route),
                Ok(AnyRequest::SendMessage(send)) => send.answer(&stored, &()),
                _ => Envelope::reply(&frame, ResponseCode::REQUEST_CODE_NOT_SUPPORTED).to_frame(&(), &[]),
            };
            if !frame.flags().is_oneway() {
                socket.write_all(reply?.as_bytes())?;
            }
        }
    }
    Ok(())
}
