//! What goes wrong during the storm. Delays, cuts and late polls come at rates that the seed sets.

use crate::apps::{self, GROUPS, Role, TOPICS, Weather};
use crate::world::{Due, STORM, World};

impl World {
    pub fn strike(&mut self) {
        if !self.is_stormy() {
            return;
        }
        let pause = match self.settings.weather {
            Weather::Storm => self.strike_anything(),
            Weather::Slow => self.strike_gently(),
            Weather::Failovers => self.fail_over(),
        };
        self.schedule(pause, Due::Fault);
    }

    /// Like the next two, gives the time until the next fault.
    fn strike_gently(&mut self) -> u64 {
        match self.random.u32(..6) {
            0 => self.remove_topic(),
            1 | 2 => {
                let name_server = self.random.usize(..apps::all_name_servers().len());
                self.note(name_server, format_args!("FAULT: restarts"));
                self.kill(name_server, false);
                self.schedule(0, Due::Start(name_server));
                // The brokers must have found it again before another restarts.
                return 4000;
            }
            _ => {
                for group in 0..GROUPS {
                    self.slow_down(group, self.now + 10_000);
                }
            }
        }
        self.random.u64(..3000)
    }

    fn fail_over(&mut self) -> u64 {
        let group = self.random.usize(..GROUPS);
        let master = self.host_of(&Role::Master(group).address());
        self.note(master, format_args!("FAULT: moves"));
        self.kill(master, false);
        self.disks.groups[group].has_moved ^= true;
        let outage = self.random.u64(..1500);
        self.schedule(outage, Due::Start(master));
        // No send is to meet two.
        self.random.u64(4500..8000)
    }

    fn strike_anything(&mut self) -> u64 {
        let [node, other] = [(); 2].map(|()| self.random.usize(..self.nodes.len()));
        let until = STORM.min(self.now + self.random.u64(..20_000));
        let open =
            (0..self.links.len()).filter(|&link| self.links[link].sides.iter().all(|side| !side.is_closed));
        match (self.random.u32(..13), self.random.choice(Vec::from_iter(open))) {
            (0, _) => {
                self.note(node, format_args!("FAULT: is killed until {until}"));
                let is_silent = self.random.bool();
                self.kill(node, is_silent);
                self.schedule(until - self.now, Due::Start(node));
            }
            (10, _) => self.replace_master(node % GROUPS, until),
            (11, _) => self.slow_down(node % GROUPS, until),
            (12, _) if node == 0 => self.remove_topic(),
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
                let name = self.nodes[b].name.clone();
                let what = ["reset", "half open", "slow"][kind as usize % 3];
                self.note(a, format_args!("FAULT: a connection to {name} is {what}"));
                match what {
                    "reset" => self.reset(link),
                    "half open" => self.links[link].is_half_open = true,
                    _ => self.links[link].slow_until = until,
                }
            }
            _ => {}
        }
        self.random.u64(..self.settings.fault_pause)
    }

    /// A master comes back at another address, or with less of its log, or with none.
    fn replace_master(&mut self, group: usize, until: u64) {
        let master = self.host_of(&Role::Master(group).address());
        let is_silent = self.random.bool();
        self.kill(master, is_silent);
        let disk = &mut self.disks.groups[group];
        let what = ["elsewhere", "shorter", "empty"][self.random.usize(..3)];
        match what {
            "elsewhere" => {
                disk.has_moved ^= true;
                // Its old host is gone with all that it had still to deliver. A registration from there that landed
                // between the parts of a split one would leave old topics under the new version.
                for link in self.links.iter_mut().filter(|link| link.sides[0].node == master) {
                    link.is_half_open = true;
                }
            }
            "shorter" => disk.lose_messages(|count| self.random.usize(..=count)),
            _ => disk.lose_messages(|_| 0),
        }
        self.note(master, format_args!("FAULT: is killed until {until}, and comes back {what}"));
        self.schedule(until - self.now, Due::Start(master));
    }

    fn slow_down(&mut self, group: usize, until: u64) {
        let delay = self.random.u64(600..2500);
        self.disks.groups[group].slowness = (until, delay);
        self.trace.note(
            self.now,
            "masters",
            format_args!("FAULT: {group} takes {delay} ms a send until {until}"),
        );
    }

    fn remove_topic(&mut self) {
        self.trace.note(self.now, "operator", format_args!("FAULT: removes {}", TOPICS[2]));
        self.disks.is_topic_removed = true;
        self.remove_topic_again();
    }

    /// An operator repeats a removal, since nodes that were down or behind bring the topic back.
    pub fn remove_topic_again(&mut self) {
        for node in (0..self.nodes.len()).rev() {
            if self.disks.is_topic_removed && !self.is_frozen(node) {
                self.prompt(node, |app, context| app.remove_topic(context, TOPICS[2]));
            }
        }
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

    /// A kill is silent if the host goes down too: its peers hear nothing.
    fn kill(&mut self, node: usize, is_silent: bool) {
        self.nodes[node].app = None;
        self.nodes[node].sockets.clear();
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
