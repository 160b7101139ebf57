//! A forwarding proxy that rewrites the addresses of brokers, with the codec alone and two threads for each client.

mod drivers;

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use clap::Parser;
use rocketmq_wire::Text;
use rocketmq_wire::address::Address;
use rocketmq_wire::bytes::BytesMut;
use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::{Decoder, Frame};
use rocketmq_wire::protocol::routes::{BrokerData, GetClusterInfo, GetRoute, GetSystemTopics};
use rocketmq_wire::protocol::{AnyReply, Request};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The requests whose replies name brokers.
const REWRITTEN: [RequestCode; 3] = [GetRoute::CODE, GetClusterInfo::CODE, GetSystemTopics::CODE];

/// Stands in front of a name server, and gives each broker that it names a port here too.
#[derive(Parser)]
struct Arguments {
    /// The name server, as in host:9876
    #[arg(long, short, env = "NAMESRV_ADDR", value_name = "ADDR")]
    namesrv: Address,
    /// Where to listen. Routes will name this IP, so clients must be able to reach it. The port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9877")]
    listen: SocketAddr,
}

fn main() -> ExitCode {
    drivers::exit("proxy", run(drivers::arguments()))
}

fn run(Arguments { namesrv, listen }: Arguments) -> drivers::Result<bool> {
    if listen.ip().is_unspecified() {
        return Err("--listen needs an IP that clients can reach, since routes will name it".into());
    }
    let listener =
        TcpListener::bind(listen).map_err(|error| format!("cannot listen on {listen}: {error}"))?;
    drivers::announce(format_args!("listening on {}", listener.local_addr()?));
    Proxy { ip: listen.ip(), fronts: Arc::default() }.serve(&listener, &namesrv)
}

#[derive(Clone)]
struct Proxy {
    ip: IpAddr,
    /// Where it listens for each broker.
    fronts: Arc<Mutex<HashMap<Address, SocketAddr>>>,
}

impl Proxy {
    fn serve(&self, listener: &TcpListener, to: &Address) -> ! {
        loop {
            // An error here passes, as when the process is out of file descriptors.
            let Ok((client, _)) = listener.accept() else {
                thread::sleep(Duration::from_millis(100));
                continue;
            };
            let (proxy, to) = (self.clone(), to.clone());
            thread::spawn(move || {
                proxy.relay(&client, &to).map_err(|error| drivers::log::line(format_args!("{to}: {error}")))
            });
        }
    }

    /// Each client has a connection of its own to the server, so opaques pass unchanged.
    fn relay(&self, client: &TcpStream, to: &Address) -> Result {
        let (server, asked) = (TcpStream::connect((to.host(), to.port()))?, Mutex::new(HashMap::new()));
        let note = |frame: Frame| {
            if frame.request_code().is_some_and(|code| REWRITTEN.contains(&code))
                && !frame.flags().is_oneway()
            {
                asked.lock().unwrap().insert(frame.opaque(), frame.clone());
            }
            Ok(frame)
        };
        let rewrite = |frame: Frame| match frame
            .response_code()
            .and_then(|_| asked.lock().unwrap().remove(&frame.opaque()))
        {
            Some(request) => self.rewrite(&request, &frame),
            None => Ok(frame),
        };
        thread::scope(|scope| {
            let requests = scope.spawn(|| pump(client, &server, note));
            pump(&server, client, rewrite).and(requests.join().unwrap())
        })
    }

    fn rewrite(&self, request: &Frame, frame: &Frame) -> Result<Frame> {
        let group =
            |group: &mut BrokerData| group.addresses.values_mut().try_for_each(|address| self.front(address));
        Ok(match AnyReply::read(RequestCode(request.code()), frame) {
            Ok(AnyReply::GetRoute(reply)) => {
                let mut route = reply.body()?;
                route.brokers.iter_mut().try_for_each(group)?;
                reply.rewrite(request, &route)?
            }
            Ok(AnyReply::GetClusterInfo(reply)) => {
                let mut info = reply.body()?;
                info.brokers.values_mut().try_for_each(group)?;
                reply.rewrite(request, &info)?
            }
            Ok(AnyReply::GetSystemTopics(reply)) => {
                let mut list = reply.body()?;
                list.address.iter_mut().try_for_each(|address| self.front(address))?;
                reply.rewrite(request, &list)?
            }
            // A failure names no broker.
            _ => frame.clone(),
        })
    }

    /// Replaces a broker's address with the proxy's for it, and starts to listen there if it is new.
    fn front(&self, address: &mut Text) -> Result {
        let (broker, mut fronts): (Address, _) = (address.parse()?, self.fronts.lock().unwrap());
        if !fronts.contains_key(&broker) {
            let (listener, proxy, to) = (TcpListener::bind((self.ip, 0))?, self.clone(), broker.clone());
            fronts.insert(broker.clone(), listener.local_addr()?);
            thread::spawn(move || proxy.serve(&listener, &to));
        }
        *address = fronts[&broker].to_string().into();
        Ok(())
    }
}

/// Passes frames on until their sender stops. A failure ends the other direction too.
fn pump(mut from: &TcpStream, mut to: &TcpStream, change: impl Fn(Frame) -> Result<Frame>) -> Result {
    let (mut decoder, mut input, mut chunk) = (Decoder::new(), BytesMut::new(), vec![0; 64 << 10]);
    let mut pass_on = || {
        to.set_nodelay(true)?;
        while let len @ 1.. = from.read(&mut chunk)? {
            input.extend_from_slice(&chunk[..len]);
            while let Some(frame) = decoder.decode(&mut input)? {
                to.write_all(change(frame)?.as_bytes())?;
            }
        }
        Ok(())
    };
    let result = pass_on();
    _ = to.shutdown(if result.is_ok() { Shutdown::Write } else { Shutdown::Both });
    result
}
