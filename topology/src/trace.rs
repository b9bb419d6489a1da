//! Follows single requests, spread evenly over the run.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use tipover_clock::{Time, now};
use tipover_reports::{Trace, TraceStep};
use tipover_resilience::{Event, Stage};
use tipover_vocab::{Context, Outcome, human};

const MOST_STEPS: usize = 200;

pub struct Tracer {
    wanted: u16,
    gap: Duration,
    /// The next request due from this time on is followed.
    next: Cell<Time>,
    pub traces: RefCell<Vec<Trace>>,
}

impl Tracer {
    pub fn new(wanted: u16, duration: Duration) -> Tracer {
        let gap = duration / u32::from(wanted.max(1));
        let first = if wanted == 0 { Time::NEVER } else { Time::ZERO + gap / 2 };
        Tracer { wanted, gap, next: Cell::new(first), traces: RefCell::default() }
    }

    /// The number of the trace that a new request gets; 0 if it is not followed.
    #[inline]
    pub fn pick(&self, load: &str, due: Time) -> u16 {
        if due < self.next.get() {
            return 0;
        }
        let mut traces = self.traces.borrow_mut();
        traces.push(Trace { load: load.to_owned(), due: due.secs(), ..Trace::default() });
        let number = traces.len() as u16;
        self.next.update(|next| if number < self.wanted { next + self.gap } else { Time::NEVER });
        number
    }

    #[cold]
    pub fn end(&self, number: u16, outcome: Outcome) {
        if let Some(trace) = self.traces.borrow_mut().get_mut(usize::from(number) - 1) {
            (trace.outcome, trace.latency) = (Some(outcome), Some(now().secs() - trace.due));
        }
    }

    #[cold]
    pub fn step(&self, part: &str, context: &Context, event: Event) {
        let since = |start: Time| human::seconds((now() - start).as_secs_f64());
        let attempt = context.attempt;
        let gone = if now() >= context.deadline { ", for a caller that has left" } else { "" };
        let text = match event {
            Event::Began(Stage::Attempt) => format!("sends attempt {attempt}"),
            Event::Ended { stage: Stage::Attempt, since: start, result } => {
                format!("attempt {attempt}: {} after {}", Outcome::of(result), since(start))
            }
            Event::Ended { result: Err(failure), .. } if failure.cause.is_refusal() => {
                format!("refuses attempt {attempt} ({failure})")
            }
            Event::Ended { stage: Stage::Visit, result, .. } => {
                let answer =
                    result.map_or_else(|f| f.to_string(), |_| Outcome::of(result).to_string());
                format!("answers attempt {attempt}{gone} ({answer})")
            }
            Event::Paused(pause) if !pause.is_zero() => {
                format!("waits {} to retry", human::seconds(pause.as_secs_f64()))
            }
            Event::FellBack => "falls back".to_owned(),
            Event::LookedUp { hit: true, .. } => "finds it in the cache".to_owned(),
            Event::LookedUp { follows: true, .. } => {
                "misses the cache, and waits for another call".to_owned()
            }
            Event::LookedUp { .. } => "misses the cache".to_owned(),
            Event::Paced { since: start } => {
                format!("lets attempt {attempt} on after {}", since(start))
            }
            Event::Queued => format!("queues attempt {attempt}"),
            Event::Waited { since: start, queued: true } => {
                format!("attempt {attempt} leaves the queue after {}", since(start))
            }
            Event::TookWorker => format!("works on attempt {attempt}{gone}"),
            _ => return,
        };
        let span = match event {
            Event::Ended { since, .. } | Event::Paced { since } | Event::Waited { since, .. } => {
                Some([since, now()])
            }
            Event::Paused(pause) => Some([now(), now() + pause]),
            _ => None,
        };
        self.push_step(part, context, text, span);
    }

    pub fn say(&self, part: &str, context: &Context, text: String) {
        self.push_step(part, context, text, None);
    }

    fn push_step(&self, part: &str, context: &Context, text: String, span: Option<[Time; 2]>) {
        let mut traces = self.traces.borrow_mut();
        let Some(trace) = traces.get_mut(usize::from(context.trace) - 1) else { return };
        if trace.steps.len() < MOST_STEPS {
            let (after, depth) = (now().secs() - trace.due, context.depth);
            let span = span.map(|span| span.map(|time| time.secs() - trace.due));
            trace.steps.push(TraceStep { after, span, depth, part: part.to_owned(), text });
        } else {
            trace.steps_left_out += 1;
        }
    }
}
