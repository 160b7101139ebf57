//! Prints the queues of topics, as a name server knows them.

mod drivers;
mod route {
    pub mod embedded;
    pub mod print;
}

use std::collections::BTreeMap;
use std::mem::{Discriminant, discriminant};
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use drivers::blocking::Driver;
use drivers::{Output, Result, log, seconds};
use rocketmq_wire::Text;
use rocketmq_wire::address::AddressList;
use rocketmq_wire::client::routes::{self, NoRoute, Route};
use rocketmq_wire::client::{Action, Client, Config, Event};
use rocketmq_wire::discovery::{AddressServerConfig, Fetch};
use rocketmq_wire::machine::Time;
use route::{embedded, print};

/// Prints the queues of topics, as a name server knows them.
///
/// With no arguments at all, it starts a small cluster inside the process and asks that.
#[derive(Parser)]
#[command(name = "route")]
struct Arguments {
    /// The name servers, as in 'host-a:9876;host-b:9876' [default: $NAMESRV_ADDR]
    #[arg(long, short, value_name = "LIST")]
    namesrv: Option<AddressList>,
    /// Learn the name servers from this http:// URL instead, unless --namesrv is given
    #[arg(long, value_name = "URL")]
    ws_addr: Option<String>,
    /// How often to fetch that URL [default: after 10, then every 120]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    ws_interval: Option<Duration>,
    /// Print the first result and then each change, and go on through failures
    #[arg(long)]
    watch: bool,
    /// How often --watch looks each topic up
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "30")]
    interval: Duration,
    /// Print a line of JSON for each topic
    #[arg(long)]
    json: bool,
    #[arg(required = true, value_name = "TOPIC")]
    topics: Vec<String>,
}

fn main() -> ExitCode {
    if std::env::args_os().len() == 1 {
        return drivers::exit("route", run_embedded());
    }
    let arguments = drivers::arguments();
    let config = config(&arguments).unwrap_or_else(|error| {
        drivers::exit_with_usage(&Arguments::command().error(ErrorKind::InvalidValue, error))
    });
    drivers::exit("route", run(&arguments, config))
}

fn run_embedded() -> Result<bool> {
    let list = embedded::start()?.to_string();
    log::line(format_args!(
        "no arguments, so using an embedded cluster: a broker and the name servers {list} (see --help)"
    ));
    let arguments = Arguments::parse_from(
        ["route", "--namesrv", &list].into_iter().chain(embedded::TOPICS.map(|(name, _)| name)),
    );
    run(&arguments, config(&arguments)?)
}

fn config(arguments: &Arguments) -> Result<Config> {
    let config = Config::default().routes(routes::Config::default().interval(arguments.interval));
    Ok(match (&arguments.namesrv, &arguments.ws_addr, std::env::var("NAMESRV_ADDR")) {
        (Some(list), ..) => config.name_servers(list.clone()),
        (_, Some(url), _) if url.starts_with("http://") => {
            let mut server = AddressServerConfig::default().url(url);
            if let Some(interval) = arguments.ws_interval {
                server = server.first_interval(interval.min(Duration::from_secs(10))).interval(interval);
            }
            config.address_server(Some(server))
        }
        (_, Some(url), _) => return Err(format!("--ws-addr {url:?} does not start with http://").into()),
        (.., Ok(list)) if !list.trim().is_empty() => {
            config.name_servers(list.parse().map_err(|error| format!("NAMESRV_ADDR: {error}"))?)
        }
        _ => return Err("no name server is given: use --namesrv, --ws-addr or NAMESRV_ADDR".into()),
    })
}

fn run(arguments: &Arguments, config: Config) -> Result<bool> {
    let mut driver = Driver::new(Client::new(config, Time::ZERO, drivers::seed())?)?;
    for topic in &arguments.topics {
        driver.machine.watch(driver.now(), topic)?;
    }
    let mut screen = Screen { as_json: arguments.json, ..Screen::default() };
    // Topics are answered in any order, and printed in the order given.
    let mut latest = BTreeMap::new();
    for topic in &arguments.topics {
        while !latest.contains_key(topic.as_str()) {
            let (answered, result) = next_result(&mut driver)?;
            latest.insert(answered, result);
        }
        screen.show(topic, &latest[topic.as_str()])?;
    }
    if !arguments.watch {
        return Ok(screen.failures.is_empty());
    }
    // One topic may have changed while the first result of another was awaited.
    for (topic, result) in &latest {
        screen.show_if_news(topic, result)?;
    }
    while !screen.is_closed {
        let (topic, result) = next_result(&mut driver)?;
        screen.show_if_news(&topic, &result)?;
    }
    Ok(screen.failures.is_empty())
}

type Found = std::result::Result<Arc<Route>, NoRoute>;

/// Drives the client until a lookup has something to tell.
fn next_result(driver: &mut Driver<Client>) -> Result<(Text, Found)> {
    loop {
        match driver.next()? {
            Output::Action(Action::Fetch(fetch)) => start_fetch(driver, fetch),
            Output::Event(Event::NameServers(Err(error))) => log::line(error),
            Output::Event(Event::Route(event)) => match event {
                routes::Event::Changed { topic, route, .. }
                | routes::Event::Confirmed { topic, route, .. } => return Ok((topic, Ok(route))),
                routes::Event::Failed { topic, error, .. } => return Ok((topic, Err(error))),
                _ => {}
            },
            Output::Event(_) => {}
        }
    }
}

/// A fetch blocks, so it gets a thread.
fn start_fetch(driver: &mut Driver<Client>, fetch: Fetch) {
    let id = fetch.id;
    let remote = driver.remote();
    let spawned = thread::Builder::new().spawn(move || {
        let answer = drivers::http::get(&fetch);
        remote(Box::new(move |driver| {
            let answer = match &answer {
                Ok((status, body)) => Ok((*status, &body[..])),
                Err(cause) => Err(cause.as_str()),
            };
            driver.machine.handle_fetched(driver.now(), id, answer);
        }));
    });
    if let Err(error) = spawned {
        driver.machine.handle_fetched(driver.now(), id, Err(&format!("no thread to fetch it: {error}")));
    }
}

/// What the user has been told of each topic.
#[derive(Default)]
struct Screen {
    as_json: bool,
    /// Whether the reader of the output has gone.
    is_closed: bool,
    routes: BTreeMap<Text, Arc<Route>>,
    failures: BTreeMap<Text, Discriminant<NoRoute>>,
}

impl Screen {
    fn show(&mut self, topic: &str, result: &Found) -> Result {
        match result {
            Ok(route) => {
                // Keeps the order where both streams go to one terminal.
                log::flush();
                match print::route(topic, route, self.as_json) {
                    Err(error) if drivers::is_closed_pipe(&error) => self.is_closed = true,
                    printed => printed?,
                }
                self.routes.insert(topic.into(), route.clone());
            }
            Err(error) => {
                log::line(format_args!("{topic}: {error}"));
                self.failures.insert(topic.into(), discriminant(error));
                // The route that was printed stays true while no name server answers.
                if *error == NoRoute::NoSuchTopic {
                    self.routes.remove(topic);
                }
            }
        }
        Ok(())
    }

    fn show_if_news(&mut self, topic: &str, result: &Found) -> Result {
        let is_news = match result {
            Ok(route) => {
                self.failures.remove(topic);
                self.routes.get(topic).is_none_or(|old| print::differs(old, route, self.as_json))
            }
            Err(error) => self.failures.get(topic) != Some(&discriminant(error)),
        };
        if is_news { self.show(topic, result) } else { Ok(()) }
    }
}
