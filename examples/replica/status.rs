//! Saying how things stand.

use std::collections::BTreeMap;

use rocketmq_wire::broker::{registrar, sync};

use crate::drivers::log;

/// The last thing said about each subject, so that only changes are printed.
#[derive(Default)]
pub struct Status(BTreeMap<String, String>);

impl Status {
    pub fn show(&mut self, subject: impl ToString, news: impl ToString) {
        let subject = subject.to_string();
        let news = news.to_string();
        if self.0.insert(subject.clone(), news.clone()).as_ref() != Some(&news) {
            log::line(format_args!("{subject}: {news}"));
        }
    }

    pub fn show_registration(&mut self, registrar::Event { server, outcome, .. }: registrar::Event) {
        match outcome.map(|registered| registered.master) {
            Ok(Some(master)) => self.show(server, format!("registered; the master is {master}")),
            Ok(None) => self.show(server, "registered; it knows no master of this name"),
            Err(error) => self.show(server, error),
        }
    }

    pub fn show_table(&mut self, event: sync::Event) {
        match event {
            sync::Event::Changed { item, .. } => self.show(item.file_name(), "copied"),
            sync::Event::Failed { item, error, .. } => self.show(item.file_name(), error),
            _ => {}
        }
    }
}
