//! A run's hold on links, which ends if the run goes silent.

use super::{Faults, Links};
use crate::access::Token;
use crate::standing::Level;
use crate::standing::protocol::{Claim, Grant, LEASE_TIME, Renewal, Report};
use crate::toxiproxy::Refusal;
use serde_json::json;
use std::cell::RefCell;
use std::rc::Rc;
use tipover_clock::{Time, now};

pub(super) struct Lease {
    pub claim: Claim,
    pub faults: Faults,
    pub report: Rc<RefCell<Report>>,
    ends: Time,
}

impl Links {
    pub fn grant(&self, claim: Claim) -> Result<Grant, Refusal> {
        for wanted in &claim.links {
            let name = &wanted.name;
            let link = self
                .links
                .get(name)
                .ok_or(Refusal::new(404, format!("it does not hold `{name}`")))?;
            if link.held != *wanted {
                let [held, wanted] = [&link.held, wanted]
                    .map(|link| format!("from {} to {}", link.listen, link.upstream));
                return Err(Refusal::new(
                    409,
                    format!("it holds `{name}` {held}, and this scenario has it {wanted}"),
                ));
            }
            self.check_is_free(link)?;
            if let Some((fault, _)) =
                self.faults.borrow().iter().find(|(_, fault)| fault.is_on(link))
            {
                return Err(Refusal::new(
                    409,
                    format!("`{name}` has the fault `{fault}`, put on through the control API"),
                ));
            }
        }
        let (id, report) = (Token::random().0, Rc::<RefCell<Report>>::default());
        for (place, wanted) in claim.links.iter().enumerate() {
            self.links[&wanted.name].reader.replace(Some((report.clone(), place)));
        }
        self.log.say(Level::Info, "Attached", json!({ "controller": claim.controller }));
        let lease = Lease { claim, faults: Faults::new(), report, ends: now() + LEASE_TIME };
        self.leases.borrow_mut().insert(id.clone(), lease);
        Ok(Grant { id, routes: self.scenario.routes().into_iter().map(str::to_owned).collect() })
    }

    pub fn renew(&self, id: &str, wanted: Renewal) -> Result<Report, Refusal> {
        let mut leases = self.leases.borrow_mut();
        let lease = leases
            .get_mut(id)
            .ok_or(Refusal::new(404, "the lease has ended, and its faults were lifted"))?;
        lease.faults.retain(|name, fault| wanted.get(name) == Some(&fault.table));
        for (name, table) in wanted {
            if !lease.faults.contains_key(&name) {
                let fault = self.fault(&name, table, Some(lease))?;
                lease.faults.entry(name).or_insert(fault).switch(true);
            }
        }
        lease.ends = now() + LEASE_TIME;
        Ok(Report { now: now().nanos(), ..lease.report.take() })
    }

    pub fn release(&self, id: &str) {
        self.end_leases("it has finished", |other, _| other == id);
    }

    pub fn end_silent_leases(&self) {
        self.end_leases("it has gone silent", |_, lease| lease.ends <= now());
    }

    pub(super) fn end_leases(&self, why: &str, is_over: impl Fn(&str, &Lease) -> bool) {
        for (_, lease) in self.leases.borrow_mut().extract_if(.., |id, lease| is_over(id, lease)) {
            lease.claim.links.iter().for_each(|link| _ = self.links[&link.name].reader.take());
            let lifted: Vec<_> = lease.faults.keys().collect();
            self.log.say(
                Level::Info,
                "Detached",
                json!({ "controller": lease.claim.controller, "why": why, "lifted": lifted }),
            );
        }
    }
}
