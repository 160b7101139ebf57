use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rocketmq_wire::Text;
use rocketmq_wire::address::AddressList;
use rocketmq_wire::admin::{Admin, Caller};
use rocketmq_wire::client::{self, RequestError, Target};
use rocketmq_wire::consumer::{self, Filter, Group, QueueStatus};
use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::{ConfigError, Refused, Time};
use rocketmq_wire::protocol::{Reply, Request};

use super::core::{Core, enter, outcome};
use super::lines::Line;
use super::{Consumer, Producer};
use crate::driver::Driver;
use crate::{Error, Options, Result};

/// The connections to one cluster, and the task that serves them. Clones share both.
///
/// When the last of its clones, [`Producer`]s and [`Consumer`]s is dropped, it shuts down in the background. The end of
/// `main` would cut that short, so await [`shutdown`](Self::shutdown) there.
#[derive(Clone)]
pub struct Client(Arc<Owner>);

/// The task, deliveries and transactions share the core too, but do not keep it running.
struct Owner(Arc<Core>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.begin_shutdown();
    }
}

impl Owner {
    fn begin_shutdown(&self) {
        self.0.state.command(|state| {
            let (machine, now) = state.machine();
            machine.shutdown(now);
        });
    }
}

/// Counts since a [`Client`] was started, and how its queues stand.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// Sends, requests, bytes and connections.
    pub client: client::Stats,
    /// How many sends have not ended.
    pub open_sends: usize,
    /// Deliveries, and what became of them.
    pub consumer: consumer::Stats,
    /// Each queue that is read here, with its position and its lag.
    pub queues: Vec<QueueStatus>,
}

impl Client {
    /// Starts its task. It connects when there is work, and again whenever a connection is lost.
    ///
    /// # Errors
    ///
    /// If a setting cannot work.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime that has its IO and its time enabled.
    pub fn start(options: Options) -> Result<Self> {
        let has_servers = !options.client.name_servers.is_empty() || options.client.address_server.is_some();
        ConfigError::unless(has_servers, "name_servers", "or an address_server must be given")?;
        let wall = SystemTime::now().into();
        let mut client = client::Client::new(options.client, Time::ZERO, RandomState::new().hash_one(0))?;
        if let Some(traces) = options.traces {
            client.start_tracing(Time::ZERO, wall, traces)?;
        }
        #[allow(unused_mut, reason = "it is changed only with the feature tls")]
        let mut driver = Driver::new(consumer::Consumer::new(options.consumer, client, wall)?);
        #[cfg(feature = "tls")]
        if let Some(tls) = options.tls {
            driver.connect_with(tls);
        }
        Ok(Self(Arc::new(Owner(Core::start(driver, options.save_offsets)))))
    }

    /// A handle for sending.
    pub fn producer(&self) -> Producer {
        Producer::new(self.clone())
    }

    /// Joins a group, and reads this member's share of a topic.
    ///
    /// # Errors
    ///
    /// If a name or a setting cannot work, or this client is still in the group. For the brokers' word, see
    /// [`Consumer::joined`].
    pub fn consumer(&self, group: Group, topic: &str, filter: Filter) -> Result<Consumer> {
        Consumer::join(self.clone(), group, topic, filter)
    }

    /// Topics, groups, lag, resets, and finding messages.
    pub fn admin(&self) -> Admin<Self> {
        Admin::new(self.clone())
    }

    /// Makes any request. A broker can be named once this client uses one of its topics, and otherwise has its address.
    ///
    /// ```
    /// # use rocketmq_wire_tokio::{Client, Target, TestCluster};
    /// use rocketmq_wire_tokio::wire::protocol::routes::{GetRoute, GetRouteHeader};
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let cluster = TestCluster::start(&["orders"]).await?;
    /// # let client = Client::start(cluster.options())?;
    /// let route = client.call::<GetRoute>(Target::NameServer, &GetRouteHeader::new("orders"), &()).await?.body()?;
    /// assert_eq!(route.brokers[0].broker_name, "broker-a");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no reply, or it is a failure.
    pub fn call<R: Request>(
        &self,
        to: Target<'_>,
        header: &R::Header<'_>,
        body: &R::Body,
    ) -> impl Future<Output = Result<Response<R>>> + Send + use<R> {
        let request = R::to_frame(header, body);
        let to = to.into_owned();
        let client = self.clone();
        async move {
            let frame = client.call_frame(to.borrowed(), &request.map_err(Refused::from)?, None).await?;
            Reply::<R>::read(&frame)?;
            Ok(Response { frame, request: PhantomData })
        }
    }

    /// Like [`call`](Self::call) for a request that has no type, or needs another timeout. Gives the reply whatever its code.
    ///
    /// # Errors
    ///
    /// If there is no reply, or the frame wants none.
    pub async fn call_frame(
        &self,
        to: Target<'_>,
        request: &Frame,
        timeout: Option<Duration>,
    ) -> Result<Frame> {
        ConfigError::unless(!request.flags().is_oneway(), "the request", "must not be oneway")?;
        let entered = self.core().submit(Line::Requests, |state| {
            let (client, now) = state.client();
            let id = client.request_frame(now, to, request, timeout)?;
            Ok::<_, Refused>(enter(&mut state.waiters.requests, id))
        });
        outcome(entered.await?).await
    }

    /// Figures for your metrics.
    pub fn stats(&self) -> Stats {
        self.core().state.look(|state| {
            let machine = state.driver.machine();
            Stats {
                client: machine.client().stats(),
                open_sends: machine.client().open_sends(),
                consumer: machine.stats(),
                queues: machine.queues().collect(),
            }
        })
    }

    /// The machine and its time, for the commands that have no method here, such as `seek`, `pause` and `set_name_servers`.
    ///
    /// All handles wait meanwhile. So be quick, and neither use nor drop a handle, a delivery or a transaction inside.
    pub fn with_machine<T>(&self, work: impl FnOnce(&mut consumer::Consumer, Time) -> T) -> T {
        self.core().state.command(|state| {
            let (machine, now) = state.machine();
            work(machine, now)
        })
    }

    /// Leaves every group, finishes the sends that were accepted, and closes the connections, for all handles.
    ///
    /// Deliveries in hand, and then sends and open transactions, each get the consumer's `drain_timeout` (10 s).
    pub async fn shutdown(&self) {
        self.0.begin_shutdown();
        _ = self.core().has_stopped.subscribe().wait_for(|has_stopped| *has_stopped).await;
    }

    pub(super) fn core(&self) -> &Arc<Core> {
        &self.0.0
    }
}

impl Caller for Client {
    async fn request(&self, to: Target<'_>, request: &Frame) -> Result<Frame, RequestError> {
        self.call_frame(to, request, None).await.map_err(|error| match error {
            Error::Request(error) => error,
            _ => Refused::ShutDown.into(),
        })
    }

    async fn pause(&self, period: Duration) {
        tokio::time::sleep(period).await;
    }

    fn name_servers(&self) -> AddressList {
        self.core().state.look(|state| state.client().0.name_servers().list().clone())
    }

    fn namespace(&self) -> Text {
        self.core().state.look(|state| state.client().0.namespace().into())
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

/// The reply to a [`call`](Client::call), which is no failure.
pub struct Response<R> {
    frame: Frame,
    request: PhantomData<fn() -> R>,
}

impl<R: Request> Response<R> {
    /// Its fields.
    pub fn header(&self) -> R::ReplyHeader<'_> {
        self.reply().header
    }

    /// Parses its body.
    ///
    /// # Errors
    ///
    /// If that is not of its type.
    pub fn body(&self) -> Result<R::ReplyBody> {
        Ok(self.reply().body()?)
    }

    /// As it came, with its code.
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    fn reply(&self) -> Reply<'_, R> {
        Reply::read(&self.frame).expect("it has been read before")
    }
}

impl<R> fmt::Debug for Response<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Response").field(&self.frame).finish()
    }
}
