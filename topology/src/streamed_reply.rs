//! In virtual time: the time that a reply of server-sent events takes, after the work is done.

use std::cell::RefCell;
use std::rc::Rc;

use tipover_clock::Stream;
use tipover_scenarios::Scenario;
use tipover_vocab::{Context, link_name};

use crate::Halt;
use crate::cluster::Cluster;
use crate::live::{Canned, Template};
use crate::run::Run;

pub struct StreamedReplies {
    /// By route.
    replies: Vec<Rc<Canned>>,
    wants_stream: bool,
    gaps: RefCell<Stream>,
}

impl StreamedReplies {
    /// `None` if no reply on this link takes any time.
    pub fn for_link(
        run: &Run,
        scenario: &Scenario,
        (from, to): (&str, &str),
    ) -> Option<StreamedReplies> {
        let service = scenario.callee(to);
        if service.is_real() || service.list_replies().all(|reply| reply.gap.is_none()) {
            return None;
        }
        let replies = Canned::load_by_route(scenario, to).map_err(|error| {
            run.halt(Halt::Broken(format!("The reply of `{to}` cannot be read: {error}.")))
        });
        Some(StreamedReplies {
            replies: replies.ok()?,
            wants_stream: Template::new(scenario, (from, to), &[]).asks_for_stream(),
            gaps: RefCell::new(run.stream(&link_name(from, to), "gaps")),
        })
    }

    /// Returns whether the reply was complete.
    pub async fn wait_for_last_event(&self, context: &Context, service: Rc<Cluster>) -> bool {
        let gaps = self.gaps.borrow_mut().fork();
        self.replies[context.route.index()]
            .wait_for_last_event(self.wants_stream, gaps, service)
            .await
    }
}
