//! Keeps a run's lease on a standing proxy: faults go out, and what the proxy saw comes back.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;
use tipover_clock::{Time, now, timeout};
use tipover_metrics::Count;
use tipover_proxy::standing::{Lease, Report};
use tipover_proxy::{Sight, Witness};
use tipover_scenarios::Scenario;
use tokio::sync::Notify;

use super::Ledger;
use crate::Halt;
use crate::run::Run;

const RENEW: Duration = Duration::from_millis(100);

pub struct Attachment {
    pub lease: Lease,
    /// By the proxy's number for a route: ours.
    routes: Vec<u16>,
    faults: RefCell<IndexMap<String, Value>>,
    changed: Notify,
    /// What turns the proxy's time into ours. It is fixed, so that a request's start is always
    /// the same instant.
    offset: Cell<Option<i64>>,
    /// All that the proxy saw before this has been booked.
    pub(crate) heard_until: Cell<Time>,
}

impl Attachment {
    pub fn new(lease: Lease, scenario: &Scenario) -> Attachment {
        let routes = lease
            .routes
            .iter()
            .map(|route| scenario.route_id(route).unwrap_or_default().0)
            .collect();
        let (faults, changed, offset, heard_until) = Default::default();
        Attachment { lease, routes, faults, changed, offset, heard_until }
    }

    /// Puts a fault on with these keys, or lifts it.
    pub(crate) fn switch(&self, name: &str, table: Option<Value>) {
        self.faults.borrow_mut().shift_remove(name);
        self.faults.borrow_mut().extend(table.map(|table| (name.to_owned(), table)));
        self.changed.notify_one();
    }

    /// `ledgers` are those of the lease's links, in its order.
    pub(crate) async fn keep(self: Rc<Attachment>, run: Rc<Run>, ledgers: Vec<Rc<Ledger>>) {
        while !run.is_over() {
            let faults = self.faults.borrow().clone();
            match self.lease.renew(&faults).await {
                Ok(report) if now() >= run.start => self.book(report, &run, &ledgers),
                Ok(_) => {}
                Err(reason) => run.halt(Halt::Broken(reason)),
            }
            timeout(RENEW, self.changed.notified()).await;
        }
    }

    fn book(&self, report: Report, run: &Run, ledgers: &[Rc<Ledger>]) {
        let offset = self.offset.get().unwrap_or(now().nanos().saturating_sub(report.now));
        self.offset.set(Some(offset));
        let time = |theirs: i64| Time::from_nanos(theirs.saturating_add(offset));
        for (link, at, mut sight) in report.sights {
            if let Sight::Began(route) | Sight::Delivered(route) | Sight::Ended(route, ..) =
                &mut sight
            {
                *route = self.routes.get(usize::from(*route)).copied().unwrap_or(0);
            }
            ledgers.get(link).into_iter().for_each(|ledger| ledger.saw(time(at), sight.clone()));
        }
        for (fault, at) in report.hits {
            run.recorder
                .find(&fault)
                .iter()
                .for_each(|meter| meter.count(Count::Started, time(at)));
        }
        self.heard_until.set(time(report.now));
        if now() >= run.end.get() {
            run.attention.notify_one();
        }
    }
}
