//! The loop. Each delivery is printed, then given to the command, and then settled; either of the first two may be off.

use std::error::Error;
use std::sync::mpsc::Sender;
use std::time::Duration;
use std::{io, thread};

use rocketmq_wire::client::{self, routes};
use rocketmq_wire::consumer::{Action, Consumer, Delivery, Event, Token};
use rocketmq_wire::machine::{Time, earliest};

use crate::Arguments;
use crate::commands::Commands;
use crate::drivers::blocking::Driver;
use crate::drivers::{self, Output, Result, log};
use crate::inbox::{self, Inbox, News};
use crate::lines::{self, Form};
use crate::offsets::{self, Offsets};
use crate::report::Reporter;

/// How many deliveries may be in hand, and so how many commands may run.
const MAX_IN_HAND: usize = 256;
/// A batch of lines takes no further body past so many bytes.
const MAX_BATCH_LEN: usize = 1 << 20;
/// How often a topic without a route is looked up. The client itself would wait 30 s.
const LOOKUP_INTERVAL: Duration = Duration::from_secs(1);
/// A task that has not failed for so long works again, since the consumer repeats it after 3 s.
const RECOVERY_TIME: Duration = Duration::from_secs(4);
/// Signals within so long count as one, since `timeout` signals both its child and the child's group.
const SIGNAL_ECHO_TIME: Duration = Duration::from_secs(1);

pub struct Session {
    driver: Driver<Inbox>,
    arguments: Arguments,
    printer: Printer,
    commands: Option<Commands>,
    reporter: Reporter,

    /// Taken, and with the printer or a command. With `consumed` it never exceeds `--count`.
    in_hand: usize,
    consumed: usize,
    /// Whether the consumer has been shut down.
    is_ending: bool,
    signalled_at: Option<Time>,
    /// The first reason to exit with 1.
    error: Option<Box<dyn Error>>,
    /// Whether the latest save of the offsets has failed.
    is_unsaved: bool,
    next_lookup: Option<Time>,

    /// When a queue was last assigned or a delivery settled. `--idle` counts from here.
    active_at: Time,
    /// When a task of the consumer has last failed, if that was after `active_at`.
    failed_at: Option<Time>,
    /// Whether any broker has accepted a heartbeat.
    has_joined: bool,
}

/// It has one batch at a time, and the next gathers in the consumer meanwhile.
enum Printer {
    Quiet,
    Open { batches: Sender<Vec<Delivery>>, is_busy: bool },
}

impl Session {
    pub fn new(driver: Driver<Inbox>, arguments: Arguments) -> Result<Self> {
        let tell = inbox::sender(&driver);
        ctrlc::set_handler(move || tell(News::Signal))?;
        let printer = if arguments.quiet {
            Printer::Quiet
        } else {
            let form = if arguments.json { Form::Json } else { Form::Readable };
            Printer::Open { batches: lines::start(form, inbox::sender(&driver))?, is_busy: false }
        };
        Ok(Self {
            driver,
            printer,
            commands: arguments.exec.clone().map(|script| Commands::new(script, arguments.quiet)),
            arguments,
            reporter: Reporter::default(),
            in_hand: 0,
            consumed: 0,
            is_ending: false,
            signalled_at: None,
            error: None,
            is_unsaved: false,
            next_lookup: None,
            active_at: Time::ZERO,
            failed_at: None,
            has_joined: false,
        })
    }

    /// How many deliveries have been acknowledged.
    pub fn consumed(&self) -> usize {
        self.consumed
    }

    pub fn run(&mut self) -> Result {
        loop {
            let output = match earliest([self.idle_at(), self.next_lookup]) {
                Some(limit) => self.driver.next_before(limit)?,
                None => Some(self.driver.next()?),
            };
            let now = self.driver.now();
            match output {
                Some(Output::Event(News::Consumer(Event::Stopped))) => break,
                Some(Output::Event(news)) => self.on_news(now, news),
                Some(Output::Action(Action::SaveOffsets { offsets, .. })) => self.save(now, offsets),
                Some(Output::Action(Action::Fetch(_))) => unreachable!("the client has no address server"),
                None => self.on_timeout(now),
            }
            self.take(now);
        }
        match self.error.take() {
            Some(error) => Err(error),
            None if self.is_unsaved => {
                Err("the last offsets are not saved, so messages will come again".into())
            }
            None => Ok(()),
        }
    }

    fn consumer(&mut self) -> &mut Consumer {
        &mut self.driver.machine.consumer
    }

    fn on_news(&mut self, now: Time, news: News) {
        match news {
            News::Consumer(event) => self.on_event(now, &event),
            News::Printed(Ok(batch)) => {
                if let Printer::Open { is_busy, .. } = &mut self.printer {
                    *is_busy = false;
                }
                for delivery in batch {
                    self.execute(now, delivery);
                }
            }
            // The batch stays unsettled, so no commit passes it.
            News::Printed(Err(error)) if drivers::is_closed_pipe(&error) => self.end(now),
            News::Printed(Err(error)) => self.fail(now, format!("standard output: {error}")),
            News::Ran(delivery, status) => {
                if let Some(commands) = &mut self.commands {
                    commands.on_ended(delivery.token());
                }
                match status {
                    Ok(status) if status.success() => self.acknowledge(now, delivery.token()),
                    Ok(status) => {
                        self.retry(now, &delivery, &format!("the command has failed with {status}"))
                    }
                    Err(error) => self.retry(now, &delivery, &format!("cannot run the command: {error}")),
                }
            }
            News::Saved(result) => self.on_saved(now, result),
            News::Signal => self.on_signal(now),
        }
    }

    fn on_signal(&mut self, now: Time) {
        let first_at = *self.signalled_at.get_or_insert(now);
        if now >= first_at + SIGNAL_ECHO_TIME
            && let Some(commands) = &mut self.commands
        {
            commands.kill_all();
        }
        self.end(now);
    }

    fn on_event(&mut self, now: Time, event: &Event) {
        self.reporter.report(event);
        match event {
            Event::Assigned { .. } => self.mark_active(now),
            Event::Failed { .. } => self.failed_at = Some(now),
            Event::Expired { token, .. } => {
                if let Some(commands) = &mut self.commands {
                    commands.kill(*token);
                }
            }
            Event::Client(client::Event::HeartbeatAccepted { .. }) => self.has_joined = true,
            Event::Client(client::Event::Route(routes::Event::Failed { kept: None, .. })) => {
                self.next_lookup = Some(now + LOOKUP_INTERVAL);
            }
            _ => {}
        }
    }

    fn on_timeout(&mut self, now: Time) {
        if self.next_lookup.take_if(|at| *at <= now).is_some() && !self.is_ending {
            // It is refused only at a cap on topics.
            _ = self.driver.machine.consumer.client_mut().refresh(now, &self.arguments.topic);
        }
        if self.idle_at().is_none_or(|at| now < at) {
            return;
        }
        // A script must not take a cluster that cannot be read for a topic that has been drained.
        match self.obstacle(now) {
            None => self.end(now),
            Some(why) => self
                .fail(now, format!("{}: idle, but the topic could not be read: {why}", self.arguments.topic)),
        }
    }

    /// Why there may be messages that have not come.
    fn obstacle(&self, now: Time) -> Option<String> {
        let consumer = &self.driver.machine.consumer;
        if consumer.client().route(&self.arguments.topic).is_none() {
            return Some("it has no route".into());
        }
        if !self.has_joined {
            return Some("no broker has accepted a heartbeat".into());
        }
        if self.failed_at.is_some_and(|at| now < at + RECOVERY_TIME) {
            return Some("requests are failing".into());
        }
        let unread = consumer.queues().find(|it| it.position.is_none() && !it.is_popped && !it.is_leaving)?;
        let needs_lock = self.arguments.ordered && !self.arguments.broadcast && !unread.is_locked;
        Some(format!("{} still waits for its {}", unread.queue, if needs_lock { "lock" } else { "offset" }))
    }

    fn idle_at(&self) -> Option<Time> {
        let idle = self.arguments.idle?;
        (self.in_hand == 0 && !self.is_ending).then(|| self.active_at + idle)
    }

    /// Takes deliveries until there are none, or there is no room. Whatever makes room is news, so this runs again.
    fn take(&mut self, now: Time) {
        if matches!(self.printer, Printer::Open { is_busy: true, .. }) {
            return;
        }
        let mut batch = Vec::new();
        let mut batch_len = 0;
        while self.has_room() && batch_len < MAX_BATCH_LEN {
            let Some(delivery) = self.consumer().take(now) else { break };
            self.in_hand += 1;
            if let Printer::Quiet = self.printer {
                self.execute(now, delivery);
            } else {
                batch_len += delivery.body().len();
                batch.push(delivery);
            }
        }
        if let Printer::Open { batches, is_busy } = &mut self.printer
            && !batch.is_empty()
        {
            *is_busy = true;
            batches.send(batch).expect("the printer runs for as long as it has a sender");
        }
    }

    fn has_room(&self) -> bool {
        let is_wanted = self.arguments.count.is_none_or(|count| self.consumed + self.in_hand < count);
        is_wanted && self.in_hand < MAX_IN_HAND && !self.is_ending
    }

    fn execute(&mut self, now: Time, delivery: Delivery) {
        let Some(commands) = &mut self.commands else { return self.acknowledge(now, delivery.token()) };
        if let Err(error) = commands.start(delivery.clone(), inbox::sender(&self.driver)) {
            self.retry(now, &delivery, &format!("cannot run the command: {error}"));
        }
    }

    fn acknowledge(&mut self, now: Time, token: Token) {
        self.in_hand -= 1;
        self.mark_active(now);
        // With a stale token the message comes again, here or at another member, and is counted then.
        if self.consumer().acknowledge(now, token).is_ok() {
            self.consumed += 1;
        }
        if self.arguments.count == Some(self.consumed) {
            self.end(now);
        }
    }

    fn retry(&mut self, now: Time, delivery: &Delivery, why: &str) {
        self.in_hand -= 1;
        self.mark_active(now);
        log::line(format_args!(
            "{} at {}, attempt {}: {why}",
            delivery.queue(),
            delivery.offset(),
            delivery.attempt()
        ));
        // With a stale token it comes again too.
        _ = self.consumer().retry(now, delivery.token());
    }

    fn mark_active(&mut self, now: Time) {
        self.active_at = now;
        self.failed_at = None;
    }

    /// A disk can be slow, so another thread writes. The consumer asks for one save at a time.
    fn save(&mut self, now: Time, offsets: Offsets) {
        let path = self.arguments.offsets.clone().expect("--broadcast requires --offsets");
        let tell = inbox::sender(&self.driver);
        if let Err(error) =
            thread::Builder::new().spawn(move || tell(News::Saved(offsets::save(&path, &offsets))))
        {
            self.on_saved(now, Err(error));
        }
    }

    fn on_saved(&mut self, now: Time, result: io::Result<()>) {
        self.is_unsaved = result.is_err();
        let cause = result.err().map(|error| error.to_string());
        let result = cause.as_deref().map_or(Ok(()), Err);
        self.driver.machine.consumer.handle_saved(now, &self.arguments.group, result);
    }

    fn fail(&mut self, now: Time, error: String) {
        self.error.get_or_insert(error.into());
        self.end(now);
    }

    fn end(&mut self, now: Time) {
        self.is_ending = true;
        self.consumer().shutdown(now);
    }
}
