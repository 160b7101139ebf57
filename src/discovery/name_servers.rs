//! The list of name servers, their health, and the choice among them.

use alloc::collections::BTreeMap;

use crate::address::{Address, AddressList, ListChange};

/// The name servers of a cluster, and which of them to ask.
///
/// The choice stays with a server while it is healthy. Then it goes round-robin over the list, first to servers
/// that are connected, then to those of which nothing is known, and last to those that have failed.
#[doc(alias = "getAndCreateNameserverChannel", alias = "namesrvAddrChoosed")]
#[derive(Clone, Debug)]
pub struct NameServers {
    list: AddressList,
    health: BTreeMap<Address, Health>,
    chosen: Option<Address>,
    /// Where in the list the next round starts.
    cursor: usize,
    random: fastrand::Rng,
}

/// Better is less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Health {
    /// A frozen server still accepts connections, so only an answer clears this.
    unhelpful: bool,
    link: Link,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Link {
    Up,
    #[default]
    Unknown,
    Down,
}

impl NameServers {
    /// Starts with a list, which may be empty. `seed` decides how this and every later list is shuffled.
    pub fn new(list: AddressList, seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        let mut servers = Self {
            list: AddressList::default(),
            health: BTreeMap::default(),
            chosen: None,
            cursor: 0,
            random,
        };
        servers.update(list);
        servers
    }

    /// Replaces the list, unless the new one is empty or differs only in order.
    ///
    /// A server that has left is never chosen again; closing its connection is up to the caller.
    pub fn update(&mut self, list: AddressList) -> ListChange {
        let change = self.list.change_to(&list);
        if change.is_change() {
            change.removed.iter().for_each(|gone| _ = self.health.remove(gone));
            change.added.iter().for_each(|new| _ = self.health.insert(new.clone(), Health::default()));
            self.chosen.take_if(|chosen| !self.health.contains_key(chosen));
            (self.list, self.cursor) = (list.shuffled(self.random.u64(..)), 0);
        }
        change
    }

    /// All servers, in the shuffled order.
    pub fn list(&self) -> &AddressList {
        &self.list
    }

    /// Whether a server is in the list.
    pub fn contains(&self, server: &Address) -> bool {
        self.health.contains_key(server)
    }

    /// The servers that are connected.
    pub fn available(&self) -> impl Iterator<Item = &Address> {
        self.list
            .iter()
            .filter(|server| self.health.get(server).is_some_and(|health| health.link == Link::Up))
    }

    /// The present choice. There is none at first, nor after the chosen server has failed.
    pub fn chosen(&self) -> Option<&Address> {
        self.chosen.as_ref()
    }

    /// The server to ask. There is one unless the list is empty.
    pub fn choose(&mut self) -> Option<Address> {
        self.choose_other(|_| false)
    }

    /// The server to ask among those that have not been `tried`.
    pub fn choose_other(&mut self, tried: impl Fn(&Address) -> bool) -> Option<Address> {
        if let Some(chosen) = self.chosen.as_ref().filter(|chosen| !tried(chosen)) {
            return Some(chosen.clone());
        }
        let round = self.list.iter().enumerate().cycle().skip(self.cursor).take(self.list.len());
        let (index, server) =
            round.filter(|(_, server)| !tried(server)).min_by_key(|(_, server)| self.health.get(server))?;
        self.cursor = index + 1;
        self.chosen.get_or_insert_with(|| server.clone());
        Some(server.clone())
    }

    /// A connection to the server is open.
    pub fn note_connected(&mut self, server: &Address) {
        self.note(server, |health| health.link = Link::Up);
    }

    /// The connection was closed through no fault of the server, say for being idle.
    pub fn note_closed(&mut self, server: &Address) {
        self.note(server, |health| health.link = Link::Unknown);
    }

    /// A connect has failed, or the connection has broken.
    pub fn note_unreachable(&mut self, server: &Address) {
        self.note(server, |health| health.link = Link::Down);
        self.chosen.take_if(|chosen| chosen == server);
    }

    /// The server has kept silent for too long, or has said that it cannot serve.
    pub fn note_unhelpful(&mut self, server: &Address) {
        self.note(server, |health| health.unhelpful = true);
        self.chosen.take_if(|chosen| chosen == server);
    }

    /// The server has answered. It becomes the choice, unless a server that is connected and helpful is.
    pub fn note_answer(&mut self, server: &Address) {
        let healthy = Health { unhelpful: false, link: Link::Up };
        self.note(server, |health| health.unhelpful = false);
        if self.contains(server)
            && self.chosen.as_ref().is_none_or(|chosen| self.health.get(chosen) != Some(&healthy))
        {
            self.chosen = Some(server.clone());
        }
    }

    /// Chooses the server whose turn this is, among those that are not known to be down.
    pub(crate) fn take_turn(&mut self, turn: usize) {
        let is_up =
            |server: &&Address| self.health.get(server).is_some_and(|health| health.link != Link::Down);
        if let Some(place) = turn.checked_rem(self.list.iter().filter(is_up).count()) {
            self.chosen = self.list.iter().filter(is_up).nth(place).cloned();
        }
    }

    /// Whether the last that is known of a server is that it could not be reached, or did not help.
    pub(crate) fn has_failed(&self, server: &Address) -> bool {
        self.health.get(server).is_some_and(|health| health.unhelpful || health.link == Link::Down)
    }

    fn note(&mut self, server: &Address, change: impl FnOnce(&mut Health)) {
        if let Some(health) = self.health.get_mut(server) {
            change(health);
        }
    }
}
