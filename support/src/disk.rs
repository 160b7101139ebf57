//! The disk of a `ControlledBroker`, in memory. A record is anything that starts with its own length, in four bytes.

use std::ops::Range;

use rocketmq_wire::broker::Topics;
use rocketmq_wire::controlled::{Action, ControlledBroker, Saved};
use rocketmq_wire::machine::Time;

#[derive(Clone, Debug, Default)]
pub struct Disk {
    /// The two files, as text.
    pub id: Option<String>,
    pub epochs: Option<String>,
    pub log: Vec<u8>,
    /// Where it has been told to cut.
    pub cuts: Vec<u64>,
}

impl Disk {
    pub fn range(&self) -> Range<u64> {
        0..self.log.len() as u64
    }

    pub fn load(&self, topics: Topics) -> Saved {
        let mut saved = Saved::new(topics);
        saved.id = self.id.as_ref().map(|text| text.parse().unwrap());
        saved.epochs = self.epochs.as_ref().map(|text| text.parse().unwrap()).unwrap_or_default();
        saved.log = self.range();
        saved
    }

    /// Does an action, and tells the broker.
    pub fn perform(&mut self, broker: &mut ControlledBroker, now: Time, action: Action) {
        match action {
            Action::SaveId(id) => self.id = Some(id.to_string()),
            Action::SaveEpochs(epochs) => self.epochs = Some(epochs.to_string()),
            Action::Settle => self.log.truncate(self.whole_len()),
            Action::Cut(offset) => {
                self.log.truncate(offset as usize);
                self.cuts.push(offset);
            }
            Action::Append(append) => {
                assert_eq!(append.offset, self.range().end, "an append is not at the end");
                self.log.extend(append.bytes);
                return broker.set_log(now, self.range());
            }
            Action::Read(read) => {
                let bytes = self.log.get(read.offset as usize..read.offset as usize + read.len);
                return broker.handle_read(now, read, bytes.unwrap_or_default());
            }
        }
        broker.handle_done(now, self.range());
    }

    fn whole_len(&self) -> usize {
        let mut end = 0;
        while let Some(&size) = self.log[end..].first_chunk()
            && let size @ 4.. = u32::from_be_bytes(size) as usize
            && size <= self.log.len() - end
        {
            end += size;
        }
        end
    }
}

pub fn record(content: &[u8]) -> Vec<u8> {
    [&(content.len() as u32 + 4).to_be_bytes()[..], content].concat()
}
