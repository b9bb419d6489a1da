//! Makes a link's port behave like its upstream's: it refuses while that does, or while a fault says so.

use std::cell::Cell;
use std::io;
use std::rc::{Rc, Weak};
use std::time::Duration;

use tipover_clock::{now, sleep, timeout};
use tipover_faults::{ConnectionFault, Exposure};
use tipover_scenarios::hosts::is_loopback;
use tokio::sync::Notify;
use url::Url;

use crate::listener::{Disconnect, Listener, ListenerMode};
use crate::socket::{connect_to_host, get_host_and_port};
use crate::{Sight, Witness};

/// How often an upstream that refuses is probed.
const LOOPBACK_PROBE_INTERVAL: Duration = Duration::from_millis(2);
const REMOTE_PROBE_INTERVAL: Duration = Duration::from_millis(50);
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
const REPORT_INTERVAL: Duration = Duration::from_millis(100);

pub struct Availability {
    listener: Rc<Listener>,
    upstream: Url,
    exposures: Vec<Weak<Exposure>>,
    witness: Rc<dyn Witness>,
    /// From a refused probe, or from an outage of the callee, until a probe is not refused.
    upstream_refuses: Cell<bool>,
    fault: Cell<Option<ConnectionFault>>,
    fault_change: Notify,
}

impl Availability {
    pub fn new(
        listener: Rc<Listener>,
        upstream: Url,
        exposures: &[Rc<Exposure>],
        witness: Rc<dyn Witness>,
    ) -> Rc<Availability> {
        let availability = Rc::new(Availability {
            listener,
            upstream,
            exposures: exposures.iter().map(Rc::downgrade).collect(),
            witness,
            upstream_refuses: Cell::new(false),
            fault: Cell::new(None),
            fault_change: Notify::new(),
        });
        for exposure in exposures {
            let availability = Rc::downgrade(&availability);
            exposure.on_change(move || {
                if let Some(availability) = availability.upgrade() {
                    availability.apply_faults();
                }
            });
        }
        availability
    }

    fn list_exposures(&self) -> impl Iterator<Item = Rc<Exposure>> {
        self.exposures.iter().filter_map(Weak::upgrade)
    }

    fn is_callee_down(&self) -> bool {
        self.list_exposures().any(|exposure| exposure.is_down())
    }

    fn apply_faults(&self) {
        let faults = self.list_exposures().flat_map(|exposure| exposure.list_connection_faults());
        let strongest = faults.max_by_key(|(fault, _)| *fault);
        let previous = self.fault.replace(strongest.as_ref().map(|(fault, _)| *fault));
        self.upstream_refuses.update(|refuses| refuses || self.is_callee_down());
        self.update_listener();
        if let Some((fault, injector)) = strongest.filter(|(fault, _)| Some(*fault) != previous) {
            // The kernel does not show the connections that it refuses or drops.
            injector.hit();
            self.listener.disconnect_all(match fault {
                ConnectionFault::Refuse => Disconnect::Drain,
                ConnectionFault::Blackhole => Disconnect::Silence,
            });
        } else if self.is_callee_down() {
            self.listener.disconnect_all(Disconnect::Drain);
        }
        self.fault_change.notify_one();
    }

    fn get_expected_mode(&self) -> ListenerMode {
        match self.fault.get() {
            Some(ConnectionFault::Blackhole) => ListenerMode::Blackhole,
            None if !self.upstream_refuses.get() => ListenerMode::Accept,
            _ => ListenerMode::Refuse,
        }
    }

    fn update_listener(&self) {
        if let Err(error) = self.listener.set_mode(self.get_expected_mode()) {
            self.listener.alarm.check(&error);
            self.witness.saw(now(), Sight::Broke(format!("the proxy cannot listen: {error}")));
        }
    }

    /// Never returns.
    pub async fn follow_upstream(self: Rc<Self>) {
        tokio::join!(self.probe_while_refused(), self.report_unreachable_time());
    }

    async fn probe_while_refused(&self) {
        let address = get_host_and_port(&self.upstream);
        let interval = if is_loopback(&self.upstream) {
            LOOPBACK_PROBE_INTERVAL
        } else {
            REMOTE_PROBE_INTERVAL
        };
        loop {
            let was_refused = tokio::select! {
                biased;
                () = self.listener.upstream_refusal.notified() => true,
                () = self.fault_change.notified() => false,
                () = sleep(interval), if self.upstream_refuses.get() => false,
            };
            if (was_refused || self.upstream_refuses.get()) && !self.is_callee_down() {
                let result = timeout(PROBE_TIMEOUT, connect_to_host(&address, None)).await;
                let is_refused = matches!(result, Some(Err(error)) if error.kind() == io::ErrorKind::ConnectionRefused);
                self.upstream_refuses.set(is_refused || self.is_callee_down());
                self.update_listener();
            }
        }
    }

    async fn report_unreachable_time(&self) {
        loop {
            sleep(REPORT_INTERVAL).await;
            // This repeats a change of mode that failed.
            self.update_listener();
            if self.listener.get_mode() != ListenerMode::Accept {
                self.witness.saw(now(), Sight::Unreachable(REPORT_INTERVAL));
            }
        }
    }
}
