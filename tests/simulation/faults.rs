//! What goes wrong during the storm. Delays, cuts and late polls come at rates that the seed sets.

use crate::apps;
use crate::world::{Due, STORM, World};

impl World {
    pub fn strike(&mut self) {
        if !self.is_stormy() {
            return;
        }
        let [node, other] = [(); 2].map(|()| self.random.usize(..self.nodes.len()));
        let until = STORM.min(self.now + self.random.u64(..20_000));
        let open =
            (0..self.links.len()).filter(|&link| self.links[link].sides.iter().all(|side| !side.is_closed));
        match (self.random.u32(..10), self.random.choice(Vec::from_iter(open))) {
            (0, _) => {
                self.note(node, format_args!("FAULT: is killed until {until}"));
                self.kill(node);
                self.schedule(until - self.now, Due::Start(node));
            }
            (1, _) => {
                self.note(node, format_args!("FAULT: is frozen until {until}"));
                self.nodes[node].frozen_until = until;
            }
            (2 | 3, _) => {
                let name = self.nodes[other].name.clone();
                self.note(node, format_args!("FAULT: is cut off from {name} until {until}"));
                self.partitions.insert((node.min(other), node.max(other)), until);
            }
            (4, _) if !self.is_frozen(node) => {
                let jump = [-2000, 100, 4000, 200_000][self.random.usize(..4)];
                self.note(node, format_args!("FAULT: its clock jumps by {jump} ms"));
                self.nodes[node].skew = self.nodes[node].skew.saturating_add_signed(jump);
                self.wake(node);
            }
            (5, _) => {
                self.listed = apps::all_name_servers().into_iter().filter(|_| self.random.bool()).collect();
                self.announce_list();
            }
            (6, _) => {
                self.address_server_is_up = !self.address_server_is_up;
                self.trace.note(
                    self.now,
                    "http",
                    format_args!("FAULT: is up: {}", self.address_server_is_up),
                );
            }
            (kind, Some(link)) => {
                let [a, b] = [0, 1].map(|side| self.links[link].sides[side].node);
                let (name, what) =
                    (self.nodes[b].name.clone(), ["reset", "half open", "slow"][kind as usize % 3]);
                self.note(a, format_args!("FAULT: a connection to {name} is {what}"));
                match what {
                    "reset" => self.reset(link),
                    "half open" => self.links[link].is_half_open = true,
                    _ => self.links[link].slow_until = until,
                }
            }
            _ => {}
        }
        let pause = self.random.u64(..self.settings.fault_pause);
        self.schedule(pause, Due::Fault);
    }

    /// Ends the faults that have no end of their own, other than half-open connections.
    pub fn calm_down(&mut self) {
        (self.listed, self.address_server_is_up) = (apps::all_name_servers(), true);
        (0..self.nodes.len()).for_each(|node| self.start(node));
        self.announce_list();
    }

    fn announce_list(&mut self) {
        let list = self.listed.clone();
        self.trace.note(self.now, "list", format_args!("becomes {list}"));
        for node in 0..self.nodes.len() {
            if !self.is_frozen(node) {
                self.prompt(node, |app, context| app.set_name_servers(context.now, list.clone()));
            }
        }
    }

    fn kill(&mut self, node: usize) {
        self.nodes[node].app = None;
        self.nodes[node].sockets.clear();
        // If its host goes down with it, its peers hear nothing.
        let is_silent = self.random.bool();
        for link in 0..self.links.len() {
            for side in 0..2 {
                if self.links[link].sides[side].node == node && !self.links[link].sides[side].is_closed {
                    self.links[link].is_half_open |= is_silent;
                    self.shut(link, side);
                }
            }
        }
    }
}
