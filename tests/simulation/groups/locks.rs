//! That an ordered queue is in one pair of hands at a time.
//!
//! A lock can be lost through no fault of its holder: a broker forgets it in a restart, and a member that is frozen or
//! gets no answer cannot renew it. Only the deliveries that such trouble can have touched are exempt.

use rocketmq_wire::machine::Time;

use super::job::Job;
use super::member::Member;
use super::plan::Kind;
use super::world::World;

impl World<'_> {
    /// `job` has just been taken by the member at `index`.
    pub(super) fn check_exclusive(&self, index: usize, job: &Job) {
        if !job.group.is_ordered() {
            return;
        }
        if job.group.kind == Kind::Ordered {
            self.check_holds_lock(index, job);
        }
        for member in self.members.iter().flatten() {
            if job.group.is_broadcast() && member.index != index {
                continue;
            }
            for other in member.jobs.iter().filter(|other| other.is_from(job.group.name, &job.queue)) {
                assert!(
                    self.is_forfeit(member, other),
                    "member-{index} takes offset {} of {} while member-{} works on {}",
                    job.offset,
                    job.queue,
                    member.index,
                    other.offset
                );
            }
        }
    }

    fn check_holds_lock(&self, index: usize, job: &Job) {
        let queue = &job.queue;
        if self.is_within_trust(self.stopped_at.get(&*queue.broker_name).copied(), job) {
            return;
        }
        let broker = self.scene.cluster.broker(&queue.broker_name).unwrap();
        let holder = broker.lock_holder(job.group.name, &queue.topic, queue.queue_id);
        assert_eq!(holder, Some(&*self.client_ids[index]), "{queue} delivers without its lock");
    }

    /// Whether a job no longer keeps others from its queue. That its queue was revoked is no such reason.
    fn is_forfeit(&self, member: &Member, job: &Job) -> bool {
        let now = self.scene.now();
        let may_have_lost_lock = member.is_frozen
            || self.is_within_trust(member.lock_trouble_at, job)
            || self.is_within_trust(self.stopped_at.get(&*job.queue.broker_name).copied(), job);
        job.deadline <= now
            || job.is_overtaken
            || job.drained_at.is_some_and(|at| at <= now)
            || (job.group.kind == Kind::Ordered && may_have_lost_lock)
    }

    /// Whether trouble has come after the job's lock was asked for, at the earliest.
    fn is_within_trust(&self, trouble_at: Option<Time>, job: &Job) -> bool {
        trouble_at.is_some_and(|at| job.taken_at <= at + self.scene.plan.consumer.lock_trust)
    }
}
