//! The requests that the broker answers by itself.

use alloc::string::ToString;

use super::roles::Duty;
use super::{ControlledBroker, Event};
use crate::frame::Frame;
use crate::machine::ConnId;
use crate::protocol::controller::NotifyRoleChanged;
use crate::protocol::replication::{Epoch, Epochs, ExchangeHaInfo, ExchangeHaInfoReplyHeader, GetEpochs};
use crate::protocol::{BrokerId, Received, Request};

impl ControlledBroker {
    pub(super) fn on_request(&mut self, conn: ConnId, frame: Frame) {
        let now = self.now();
        let reply = match frame.request_code() {
            Some(NotifyRoleChanged::CODE) => {
                self.membership.hurry();
                self.sync.hurry(now);
                Received::<NotifyRoleChanged>::read(&frame).ok().and_then(|it| it.answer(&(), &()).ok())
            }
            Some(ExchangeHaInfo::CODE) => self.stream_address(conn, &frame),
            Some(GetEpochs::CODE) if self.cx.config.serve_metadata => self.epoch_table(&frame),
            _ if self.cx.config.serve_metadata => self.metadata.answer(self.registrar.topics(), &frame),
            _ => None,
        };
        match reply {
            Some(_) if frame.flags().is_oneway() => {}
            Some(reply) => self.pool_mut().reply_or_fail(now, conn, &reply),
            None => self.cx.note(Event::Request { conn, frame }),
        }
    }

    /// As in Java, only a master names it.
    fn stream_address(&mut self, conn: ConnId, frame: &Frame) -> Option<Frame> {
        let request = Received::<ExchangeHaInfo>::read(frame).ok()?;
        let mut header = ExchangeHaInfoReplyHeader::default();
        self.cx.add_listener(conn);
        if matches!(self.duty, Duty::Master(_)) {
            header.master_ha_address = Some(self.registrar.identity().ha_address.to_string().into());
            header.master_address = Some(self.cx.address.to_string().into());
        }
        request.answer(&header, &()).ok()
    }

    fn epoch_table(&self, frame: &Frame) -> Option<Frame> {
        let id = self.id().map_or(BrokerId(-1), |_| self.registrar.identity().id);
        let mut table = Epochs::new(self.cx.cluster.clone(), self.cx.broker_name.clone(), id);
        table.max_offset = self.cx.disk.log.end as i64;
        for entry in self.epochs().entries() {
            if let Some(previous) = table.epochs.last_mut() {
                previous.end_offset = entry.offset as i64;
            }
            table.epochs.push(Epoch::new(entry.epoch, entry.offset as i64));
        }
        Received::<GetEpochs>::read(frame).ok()?.answer(&(), &table).ok()
    }
}
