//! Switches a fault on and off at the part that it names.

use std::ops::Range;
use std::rc::Rc;

use tipover_clock::{Phase, Time, now, sleep_until};
use tipover_faults::{Exposure, Injector, Reach, Upset};
use tipover_reports::EventKind;

use crate::cluster::Cluster;
use crate::link::Link;
use crate::live::{Attachment, Network, Outside};
use crate::load::Load;
use crate::run::Run;

/// The part that a fault is on, in each of the ways that an effect may need.
pub struct Target {
    pub name: String,
    /// Where its requests are struck.
    pub exposures: Vec<Rc<Exposure>>,
    pub replica: Option<u32>,
    pub link: Option<Rc<Link>>,
    pub load: Option<Rc<Load>>,
    /// There is none for a real service.
    pub service: Option<Rc<Cluster>>,
    pub network: Option<Rc<Network>>,
    pub outside: Option<Rc<dyn Outside>>,
    /// The standing proxy that some of its requests pass, and the fault as that takes it.
    pub standing: Option<(Rc<Attachment>, serde_json::Value)>,
}

pub struct Fault {
    pub injector: Rc<Injector>,
    pub target: Target,
    pub description: String,
    pub run: Rc<Run>,
}

impl Fault {
    pub async fn follow(self: Rc<Fault>, spans: Vec<Range<Time>>) {
        for span in spans {
            sleep_until(span.start, Phase::FaultEdge).await;
            self.switch(!self.run.is_over());
            if span.end == Time::NEVER {
                return;
            }
            sleep_until(span.end, Phase::FaultEdge).await;
            self.switch(false);
        }
    }

    pub fn switch(&self, on: bool) {
        let injector = &self.injector;
        if injector.is_active() == on {
            return;
        }
        injector.switch(on);
        if on {
            self.run.recorder.fault_began(now());
            self.run.note(EventKind::FaultOn, &injector.name, || self.description.clone());
        } else {
            self.run.note(EventKind::FaultOff, &injector.name, || "ends".to_owned());
        }
        match injector.effect.reach() {
            Reach::Attempts | Reach::Connections(_) | Reach::Acknowledgements => {
                self.target.exposures.iter().for_each(|exposure| exposure.switch(injector, on));
                if let Some((proxy, table)) = &self.target.standing {
                    proxy.switch(&injector.name, on.then(|| table.clone()));
                }
            }
            Reach::Calls => {
                self.target.link.iter().for_each(|link| link.storms.switch(injector, on))
            }
            Reach::Whole(upset) => self.upset(&upset, on),
        }
    }

    fn upset(&self, upset: &Upset, on: bool) {
        let Target { name, link, load, service, replica, outside, .. } = &self.target;
        match (upset, load, service) {
            (&Upset::Surge(factor), Some(load), _) => {
                return load.surge(&self.injector, factor, on);
            }
            (&Upset::Burst(count), Some(load), _) => {
                return load.burst(&self.injector, if on { count } else { 0 });
            }
            (&Upset::Flush(share), ..) => link
                .iter()
                .filter(|_| on)
                .for_each(|link| link.flush(share, &mut self.injector.stream())),
            (Upset::Stall, _, Some(service)) => {
                service.chosen(*replica).iter().for_each(|each| each.freeze(on))
            }
            (Upset::Down, _, Some(service)) => {
                service.chosen(*replica).iter().for_each(|each| each.take_down(on));
                if let Some(network) = &self.target.network {
                    network.set_down(name, service.is_down());
                }
            }
            _ => {
                if !outside
                    .as_ref()
                    .is_some_and(|outside| outside.upset(&self.injector.name, name, upset, on))
                {
                    return;
                }
            }
        }
        if on {
            self.injector.hit();
        }
    }
}
