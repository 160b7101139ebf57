//! The list of name servers, their health, and the choice among them.
//!
//! These hold:
//!
//! - `health` has an entry for each server in the list, and no other. What is said of any other address is ignored,
//!   since a pool's connections to brokers are reported here too.
//! - The chosen server is in the list.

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
    /// Asked first, until it fails.
    chosen: Option<Address>,
    /// Where in the list the next round starts.
    cursor: usize,
    /// Shuffles each new list.
    random: fastrand::Rng,
}

/// The healthier server compares as less: first by its answers, then by its connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Health {
    service: Service,
    link: Link,
}

impl Health {
    const BEST: Self = Self { service: Service::Helpful, link: Link::Up };
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Service {
    /// It has answered, or has not been asked.
    #[default]
    Helpful,
    /// A frozen server still accepts connections, so only an answer ends this.
    Unhelpful,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Link {
    Up,
    #[default]
    /// There is no connection, through no fault of the server.
    Unknown,
    /// A connect has failed, or the connection has broken.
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
            for gone in &change.removed {
                self.health.remove(gone);
                self.unchoose(gone);
            }
            for new in &change.added {
                self.health.insert(new.clone(), Health::default());
            }
            self.list = list.shuffled(self.random.u64(..));
            self.cursor = 0;
        }
        debug_assert_eq!(self.health.len(), self.list.len());
        debug_assert!(self.chosen.as_ref().is_none_or(|chosen| self.contains(chosen)));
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
        // The first of the healthiest, going once round the list from the cursor.
        let round = self.list.iter().enumerate().cycle().skip(self.cursor).take(self.list.len());
        let (index, server) =
            round.filter(|(_, server)| !tried(server)).min_by_key(|(_, server)| self.health.get(server))?;
        self.cursor = index + 1;
        // A choice that this request has tried stays for the others, until it is known to have failed.
        if self.chosen.is_none() {
            self.chosen = Some(server.clone());
        }
        Some(server.clone())
    }

    /// A connection to the server is open.
    pub fn note_connected(&mut self, server: &Address) {
        self.change_health(server, |health| health.link = Link::Up);
    }

    /// The connection was closed through no fault of the server, say for being idle.
    pub fn note_closed(&mut self, server: &Address) {
        self.change_health(server, |health| health.link = Link::Unknown);
    }

    /// A connect has failed, or the connection has broken.
    pub fn note_unreachable(&mut self, server: &Address) {
        self.change_health(server, |health| health.link = Link::Down);
        self.unchoose(server);
    }

    /// The server has kept silent for too long, or has said that it cannot serve.
    pub fn note_unhelpful(&mut self, server: &Address) {
        self.change_health(server, |health| health.service = Service::Unhelpful);
        self.unchoose(server);
    }

    /// The server has answered. It becomes the choice, unless a server that is connected and helpful is.
    pub fn note_answer(&mut self, server: &Address) {
        self.change_health(server, |health| health.service = Service::Helpful);
        if self.contains(server)
            && self.chosen.as_ref().is_none_or(|chosen| self.health.get(chosen) != Some(&Health::BEST))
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
        self.health
            .get(server)
            .is_some_and(|health| health.service == Service::Unhelpful || health.link == Link::Down)
    }

    /// Drops the choice if it is this server.
    fn unchoose(&mut self, server: &Address) {
        if self.chosen.as_ref() == Some(server) {
            self.chosen = None;
        }
    }

    fn change_health(&mut self, server: &Address, change: impl FnOnce(&mut Health)) {
        if let Some(health) = self.health.get_mut(server) {
            change(health);
        }
    }
}
