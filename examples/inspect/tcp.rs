//! Puts the segments of each connection in order, without repeats.
//!
//! A segment waits for the bytes before it, and for those of the other side that it acknowledges, so that no reply
//! overtakes its request. Without a SYN it waits too, since an earlier one may follow. What does not come is skipped.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::net::SocketAddr;
use std::ops::Range;
use std::time::Duration;

use super::conversation::Conversation;
use super::packet::Segment;
use super::report::Report;
use crate::drivers::Result;

/// A segment waits until the capture has gone on for both so long and so many segments.
const WAIT_TIME: Duration = Duration::from_secs(3);
const WAIT_SEGMENTS: u64 = 100;
/// Or until so many bytes have had to wait since.
const MAX_WAITING: usize = 16 << 20;
/// Closed connections count too: they are kept so that a late repeat is known as one.
const MAX_CONNECTIONS: usize = 20_000;
/// About what keeping a segment costs beside its bytes.
const OVERHEAD: usize = 200;
/// A sequence number that is further off is taken for damaged, or for that of another connection.
const MAX_LEAD: i64 = 1 << 24;

type Ends = [SocketAddr; 2];

#[derive(Default)]
pub struct Connections {
    table: HashMap<Ends, Connection>,
    /// The segments that have had to wait, oldest first. Some have been delivered since.
    waiting: VecDeque<Waiting>,
    waiting_len: usize,
    segments: u64,
}

struct Waiting {
    ends: Ends,
    side: usize,
    start: i64,
    len: usize,
    number: u64,
    time: Option<Duration>,
}

impl Connections {
    pub fn add(&mut self, segment: &Segment, report: &mut Report) -> Result {
        let (ends, side) = if segment.from < segment.to {
            ([segment.from, segment.to], 0)
        } else {
            ([segment.to, segment.from], 1)
        };
        if segment.is_syn
            && self.table.get(&ends).is_some_and(|old| !old.sides[side].may_start_at(segment.sequence))
        {
            self.close(ends, report)?;
        }
        if self.table.len() >= MAX_CONNECTIONS {
            self.close_quietest(MAX_CONNECTIONS / 2, report)?;
        }
        self.segments += 1;
        let connection = self.table.entry(ends).or_insert_with(|| Connection::new(ends));
        let start = connection.add(side, segment, self.segments, report)?;
        if !segment.bytes.is_empty() && connection.sides[side].held.contains_key(&start) {
            let len = segment.bytes.len() + OVERHEAD;
            self.waiting.push_back(Waiting {
                ends,
                side,
                start,
                len,
                number: self.segments,
                time: segment.time,
            });
            self.waiting_len += len;
        }
        while let Some(oldest) = self.waiting.front() {
            let is_old =
                segment.time.zip(oldest.time).is_some_and(|(now, then)| now.saturating_sub(then) > WAIT_TIME);
            let has_waited_enough = is_old && self.segments - oldest.number > WAIT_SEGMENTS;
            if !has_waited_enough && self.waiting_len <= MAX_WAITING {
                break;
            }
            self.release_oldest(report)?;
        }
        Ok(())
    }

    pub fn finish(mut self, report: &mut Report) -> Result {
        while !self.waiting.is_empty() {
            self.release_oldest(report)?;
        }
        self.close_quietest(usize::MAX, report)
    }

    fn release_oldest(&mut self, report: &mut Report) -> Result {
        let Some(Waiting { ends, side, start, len, .. }) = self.waiting.pop_front() else { return Ok(()) };
        self.waiting_len -= len;
        while let Some(connection) =
            self.table.get_mut(&ends).filter(|it| it.sides[side].held.contains_key(&start))
        {
            connection.force(report)?;
        }
        Ok(())
    }

    fn close_quietest(&mut self, count: usize, report: &mut Report) -> Result {
        let mut all = Vec::from_iter(self.table.iter().map(|(ends, connection)| (connection.latest, *ends)));
        all.sort_unstable();
        for (_, ends) in all.into_iter().take(count) {
            self.close(ends, report)?;
        }
        Ok(())
    }

    fn close(&mut self, ends: Ends, report: &mut Report) -> Result {
        let Some(mut connection) = self.table.remove(&ends) else { return Ok(()) };
        while connection.force(report)? {}
        for (side, Side { next, reached, .. }) in connection.sides.iter().enumerate() {
            // A FIN takes up one number, and may be what the capture lacks.
            let missing = next
                .zip(*reached)
                .map(|(next, reached)| reached - next)
                .filter(|len| (2..MAX_LEAD).contains(len));
            connection.conversation.skip(side, missing.unwrap_or(0) as u64, report)?;
        }
        connection.conversation.finish(report)
    }
}

struct Connection {
    sides: [Side; 2],
    conversation: Conversation,
    /// The number of its latest segment.
    latest: u64,
}

/// What one end has sent. Positions are sequence numbers that do not wrap.
#[derive(Default)]
struct Side {
    syn: Option<u32>,
    /// A recent position, to tell which lap a sequence number is on.
    near: Option<i64>,
    /// The position of the next byte to deliver, if that is known.
    next: Option<i64>,
    held: BTreeMap<i64, Held>,
    /// Where delivering began, and the latest stretch that it has skipped.
    origin: Option<i64>,
    hole: Range<i64>,
    /// Where its FIN is, and how far its segments and the other side's acknowledgements show that it has come.
    end: Option<i64>,
    reached: Option<i64>,
}

struct Held {
    bytes: Vec<u8>,
    acknowledged: Option<u32>,
    number: u64,
    time: Option<Duration>,
}

impl Side {
    fn position(&self, sequence: u32) -> Option<i64> {
        self.near.map(|near| near + i64::from(sequence.wrapping_sub(near as u32) as i32))
    }

    /// Whether bytes are behind what has been delivered, and yet no repeat. A keep-alive has one such byte.
    fn has_passed_over(&self, bytes: Range<i64>) -> bool {
        let is_before_all = self.origin.is_some_and(|origin| bytes.end <= origin);
        let is_far_behind = self.next.is_some_and(|next| next - bytes.end > MAX_LEAD);
        bytes.end - bytes.start > 1 && (is_before_all || is_far_behind || self.hole.contains(&bytes.start))
    }

    fn advance_reached(&mut self, position: i64) {
        let furthest = self.reached.map_or(position, |reached| reached.max(position));
        // Nothing follows a FIN.
        self.reached = Some(self.end.map_or(furthest, |end| furthest.min(end)));
    }

    /// Whether a SYN can be that of this connection, and not of a later one between the same ports.
    fn may_start_at(&self, sequence: u32) -> bool {
        let is_just_before =
            |near| self.position(sequence).is_some_and(|at| (0..MAX_LEAD).contains(&(near - at)));
        self.syn.map_or(self.next.is_none() && self.near.is_none_or(is_just_before), |syn| syn == sequence)
    }
}

impl Connection {
    fn new(ends: Ends) -> Self {
        Self { sides: Default::default(), conversation: Conversation::new(Some(ends)), latest: 0 }
    }

    /// Takes a segment, delivers what can be, and says where its bytes start.
    fn add(&mut self, side: usize, segment: &Segment, number: u64, report: &mut Report) -> Result<i64> {
        let &Segment { sequence, acknowledged, is_syn, is_fin, is_reset, bytes, time, .. } = segment;
        let start = self.sides[side].position(sequence).unwrap_or(sequence.into()) + i64::from(is_syn);
        let end = start + bytes.len() as i64;
        if self.sides[side].has_passed_over(start..end) {
            // The position that this side was at came from a damaged number, or from an earlier connection.
            while self.force(report)? {}
            self.conversation.skip(side, 0, report)?;
            let Side { syn, origin, .. } = self.sides[side];
            self.sides[side] =
                Side { syn, origin: origin.min(Some(start)), next: Some(start), ..Side::default() };
        }

        let [this, other] = self.sides.get_disjoint_mut([side, 1 - side])?;
        if is_syn {
            this.syn = Some(sequence);
            this.next.get_or_insert(start);
        }
        if is_fin {
            this.end = Some(end);
        }
        this.near = this.next.or(this.near).or(Some(start));
        this.advance_reached(end);
        if let Some(position) = acknowledged.and_then(|sequence| other.position(sequence)) {
            other.advance_reached(position);
        }
        let is_longest = this.held.get(&start).map_or(0, |held| held.bytes.len()) < bytes.len();
        if is_longest && this.next.is_none_or(|next| end > next) {
            this.held.insert(start, Held { bytes: bytes.to_vec(), acknowledged, number, time });
        }
        self.latest = number;
        self.deliver(report)?;

        // A frame that will never be finished gives its memory back.
        for (side, Side { end, next, held, .. }) in self.sides.iter().enumerate() {
            if held.is_empty() && (is_reset || end.is_some() && next >= end) {
                self.conversation.skip(side, 0, report)?;
            }
        }
        Ok(start)
    }

    /// Whether a segment acknowledges bytes of the other side from a position on.
    fn follows(&self, side: usize, held: &Held, position: Option<i64>) -> bool {
        let acknowledged = held.acknowledged.and_then(|sequence| self.sides[1 - side].position(sequence));
        acknowledged
            .zip(position)
            .is_some_and(|(acknowledged, position)| (1..MAX_LEAD).contains(&(acknowledged - position)))
    }

    fn first_held(&self, side: usize) -> Option<(i64, &Held)> {
        self.sides[side].held.first_key_value().map(|(start, held)| (*start, held))
    }

    /// Delivers all that need not wait.
    fn deliver(&mut self, report: &mut Report) -> Result {
        loop {
            let ready = (0..2).filter_map(|side| {
                let (start, held) = self.first_held(side)?;
                let other = self.sides[1 - side].next.or(self.first_held(1 - side).map(|first| first.0));
                (start <= self.sides[side].next? && !self.follows(side, held, other))
                    .then_some((held.number, side))
            });
            let Some((_, side)) = ready.min() else { return Ok(()) };
            self.deliver_first(side, report)?;
        }
    }

    /// Gives up waiting for one segment, and says whether there was one.
    fn force(&mut self, report: &mut Report) -> Result<bool> {
        let firsts = (0..2).filter_map(|side| {
            let (_, held) = self.first_held(side)?;
            Some((
                self.follows(side, held, self.first_held(1 - side).map(|first| first.0)),
                held.number,
                side,
            ))
        });
        let Some((.., side)) = firsts.min() else { return Ok(false) };
        self.deliver_first(side, report)?;
        self.deliver(report)?;
        Ok(true)
    }

    fn deliver_first(&mut self, side: usize, report: &mut Report) -> Result {
        let Some((start, Held { bytes, time, .. })) = self.sides[side].held.pop_first() else {
            return Ok(());
        };
        let next = self.sides[side].next.unwrap_or(start);
        self.sides[side].origin.get_or_insert(next);
        if start > next {
            self.sides[side].hole = next..start;
            self.conversation.skip(side, (start - next) as u64, report)?;
        }
        self.sides[side].next = Some(next.max(start + bytes.len() as i64));
        self.conversation.add(
            side,
            time,
            bytes.get((next - start).max(0) as usize..).unwrap_or_default(),
            report,
        )
    }
}
