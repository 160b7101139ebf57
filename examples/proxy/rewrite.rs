//! Puts the proxy's ports into the replies that name brokers.

use std::rc::Rc;

use rocketmq_wire::Text;
use rocketmq_wire::address::Address;
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{EncodeError, Envelope, Frame};
use rocketmq_wire::protocol::routes::{BrokerData, GetClusterInfo, GetRoute, GetSystemTopics};
use rocketmq_wire::protocol::{AnyReply, ReadError, Request};
use rocketmq_wire::route::MAX_NAME_LEN;

use super::fronts::Broker;
use crate::Proxy;
use crate::drivers::Result;

/// The requests whose replies name brokers.
const REWRITTEN: [RequestCode; 3] = [GetRoute::CODE, GetClusterInfo::CODE, GetSystemTopics::CODE];

/// Whether this is a request whose reply must go through [`reply`].
pub fn is_lookup(frame: &Frame) -> bool {
    frame.request_code().is_some_and(|code| REWRITTEN.contains(&code)) && !frame.flags().is_oneway()
}

/// The frame that the client gets in place of the server's. A failure costs no more than this one reply.
pub fn reply(proxy: &Rc<Proxy>, request: &Frame, frame: Frame) -> std::result::Result<Frame, EncodeError> {
    match rewrite(proxy, request, &frame) {
        Ok(rewritten) => Ok(rewritten),
        // The client may be able to read it, or else can say what is wrong with it.
        Err(error) if error.is::<ReadError>() => {
            proxy.cannot_rewrite.report(format_args!("a reply passes unchanged: {error}"));
            Ok(frame)
        }
        Err(error) => {
            let remark = format!("cannot give the brokers of a reply their ports: {error}");
            proxy.cannot_rewrite.report(&remark);
            Envelope::reply(request, ResponseCode::SYSTEM_ERROR).remark(&*remark).to_frame(&(), b"")
        }
    }
}

fn rewrite(proxy: &Rc<Proxy>, request: &Frame, frame: &Frame) -> Result<Frame> {
    Ok(match AnyReply::read(RequestCode(request.code()), frame) {
        Ok(AnyReply::GetRoute(reply)) => {
            let mut route = reply.body()?;
            replace_in_groups(proxy, route.brokers.iter_mut().collect())?;
            reply.rewrite(request, &route)?
        }
        Ok(AnyReply::GetClusterInfo(reply)) => {
            let mut info = reply.body()?;
            replace_in_groups(proxy, info.brokers.values_mut().collect())?;
            reply.rewrite(request, &info)?
        }
        Ok(AnyReply::GetSystemTopics(reply)) => {
            let mut list = reply.body()?;
            if let Some(address) = &mut list.address {
                replace(proxy, address, None)?;
            }
            reply.rewrite(request, &list)?
        }
        // A failure names no broker.
        _ => frame.clone(),
    })
}

fn replace_in_groups(proxy: &Rc<Proxy>, groups: Vec<&mut BrokerData>) -> Result {
    // With more, the ports of its last brokers would close those of its first.
    let count: usize = groups.iter().map(|group| group.addresses.len()).sum();
    if count > proxy.fronts.borrow().max_len {
        return Err(format!("{count} are over the proxy's --max-brokers").into());
    }
    for BrokerData { broker_name, addresses, .. } in groups {
        for (id, address) in addresses {
            // A front keeps the name, so it must be short.
            let broker = (broker_name.len() <= MAX_NAME_LEN).then(|| (broker_name.clone(), *id));
            replace(proxy, address, broker)?;
        }
    }
    Ok(())
}

/// Replaces a broker's address with the proxy's for it. One that cannot be dialled stays as it is.
fn replace(proxy: &Rc<Proxy>, text: &mut Text, broker: Option<Broker>) -> Result {
    match text.parse::<Address>() {
        // No host has such a name, and a front would keep it.
        Ok(_) if text.len() > MAX_NAME_LEN => {}
        Ok(address) => *text = proxy.fronts.borrow_mut().open(proxy, address, broker)?.to_string().into(),
        Err(error) => proxy.cannot_rewrite.report(format_args!("an address passes unchanged: {error}")),
    }
    Ok(())
}
