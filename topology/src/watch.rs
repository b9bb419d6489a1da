use std::cell::RefCell;
use std::rc::Rc;

use tipover_clock::now;
use tipover_metrics::{Count, Kind, Meter};
use tipover_reports::EventKind;
use tipover_resilience::{Change, Event, Metering, Observer, Stage};
use tipover_vocab::{Cause, Context, human};

use crate::run::{Refusal, Run};

/// Passes what a stack does to its meter, to traces and to the run's events.
#[derive(Clone)]
pub struct Watch(Rc<Inner>);

struct Inner {
    metering: Metering,
    /// On a load's own link: the load, which counts its attempts too.
    load: Option<Rc<Meter>>,
    name: Rc<str>,
    run: Rc<Run>,
    /// The refusals that the run has been told of.
    refused: RefCell<Vec<(Cause, u16)>>,
}

impl Inner {
    fn refuses(&self, cause: Cause, load: u16) {
        let mut refused = self.refused.borrow_mut();
        if !refused.contains(&(cause, load)) {
            refused.push((cause, load));
            self.run.refusals.borrow_mut().push(Refusal {
                part: self.name.to_string(),
                cause,
                load,
            });
        }
    }
}

impl Watch {
    pub fn new(run: &Rc<Run>, name: &Rc<str>, kind: Kind, load: Option<Rc<Meter>>) -> Watch {
        let metering = Metering::new(run.recorder.meter(name, kind));
        Watch(Rc::new(Inner {
            metering,
            load,
            name: name.clone(),
            run: run.clone(),
            refused: RefCell::default(),
        }))
    }
}

impl Observer for Watch {
    #[inline(always)]
    fn observe(&self, context: &Context, event: Event) {
        let Inner { metering, load, name, run, .. } = &*self.0;
        metering.record(context, event);
        match (event, load) {
            (Event::Began(Stage::Attempt), Some(load)) => {
                load.count_for_call(Count::CallAttempts, context.call_started, now());
            }
            (Event::Ended { result: Err(failure), .. }, _) if failure.cause.is_door_refusal() => {
                self.0.refuses(failure.cause, context.load);
            }
            (Event::Changed(change), _) => {
                run.note(EventKind::Controller, name, || describe(change))
            }
            _ => {}
        }
        if context.trace != 0 {
            run.tracer.step(name, context, event);
        }
    }
}

fn describe(change: Change) -> String {
    match change.release {
        0.0 => "the breaker opens".to_owned(),
        1.0 => "the breaker closes".to_owned(),
        share => format!("the breaker lets {} through", human::share(share)),
    }
}
