use std::rc::Rc;

use tipover_clock::{Phase, Time, now, sleep_until};
use tipover_metrics::{Count, Meter, Reading, Recent, Release, Trigger, Value};

use super::{Guard, GuardSettings};

/// What a guard acts on.
pub trait Guarded {
    /// Refuses this share of requests from now on.
    fn shed(&self, share: f64);

    /// `None` gives the service back its own number of workers.
    fn scale(&self, workers: Option<u32>);

    /// Hears of each new release.
    fn changed(&self, _release: f64) {}
}

struct Sensor {
    trigger: Trigger,
    recent: Recent,
}

impl Sensor {
    /// `if_idle` is the answer when there was no traffic at all.
    fn holds(&self, if_idle: bool) -> bool {
        self.recent.turn(now());
        match self.recent.read(&self.trigger.metric) {
            Reading::Value(value) => {
                self.trigger.condition.holds(Value::Number(value, self.trigger.metric.unit))
            }
            Reading::Stuck(_) => false,
            Reading::NoTraffic => if_idle,
        }
    }
}

/// Undoes all that the guard has done when it is dropped.
struct Grip<T: Guarded> {
    target: T,
    release: Option<Release>,
}

impl<T: Guarded> Drop for Grip<T> {
    fn drop(&mut self) {
        self.target.shed(0.0);
        self.target.scale(None);
        self.release.take().into_iter().for_each(|release| release.retire(now()));
    }
}

/// Runs a guard until dropped. `conditions` are `enter` and `exit`, each with the meter that it
/// reads; the guard's own figures go to `meter`.
pub async fn run_guard(
    settings: GuardSettings,
    conditions: [(Trigger, Rc<Meter>); 2],
    meter: Rc<Meter>,
    target: impl Guarded,
) {
    let [enter, exit] =
        conditions.map(|(trigger, meter)| Sensor { trigger, recent: meter.recent(1, now()) });
    let mut grip = Grip { target, release: Some(Release::new(meter.clone(), now())) };
    let mut guard = Guard::new(settings.clone());
    let (mut next, mut scale_at) = (now() + *settings.every, Time::NEVER);
    loop {
        sleep_until(next.min(scale_at), Phase::Timeout).await;
        if scale_at <= next {
            grip.target.scale(settings.workers);
            scale_at = Time::NEVER;
            continue;
        }
        let (before, calm) = (guard.release(), exit.holds(true));
        guard.judge(enter.holds(false), calm, next);
        let release = guard.release();
        meter.count(Count::Calls, now());
        if release < 1.0 && !calm {
            meter.count(Count::Setbacks, now());
        }
        if release != before {
            grip.release
                .iter_mut()
                .for_each(|books| books.change(now(), release, release < before));
            grip.target.shed(settings.shed.map_or(0.0, |shed| shed.get() * (1.0 - release)));
            grip.target.changed(release);
        }
        if before == 1.0 && release < 1.0 {
            scale_at = next + *settings.delay;
        } else if before < 1.0 && release == 1.0 {
            grip.target.scale(None);
            scale_at = Time::NEVER;
        }
        // A process that was stopped does not judge the periods that it missed.
        next = (next + *settings.every).max(now() + *settings.every / 2);
    }
}
