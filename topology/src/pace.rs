use std::cell::Cell;
use std::time::Duration;

use tipover_vocab::human;

/// A request later than this could be judged slow through no fault of the target's.
const LATE: Duration = Duration::from_millis(50);
const HOPELESS: Duration = Duration::from_secs(1);
const MOST_LATE: f64 = 0.02;

/// Whether the load generator keeps to its schedule.
#[derive(Default)]
pub struct Punctuality {
    sent: Cell<u64>,
    late: Cell<u64>,
}

impl Punctuality {
    /// Says what is wrong, if it is so far behind that there is no use going on.
    #[inline]
    pub fn sent(&self, lateness: Duration) -> Option<String> {
        self.sent.update(|sent| sent + 1);
        self.late.update(|late| late + u64::from(lateness > LATE));
        (lateness > HOPELESS)
            .then(|| complaint(&format!("by {}", human::seconds(lateness.as_secs_f64()))))
    }

    /// Says what was wrong over the whole run, if anything.
    pub fn verdict(&self) -> Option<String> {
        let share = self.late.get() as f64 / self.sent.get() as f64;
        let late = human::seconds(LATE.as_secs_f64());
        (share > MOST_LATE).then(|| {
            complaint(&format!("by over {late} on {} of its requests", human::share(share)))
        })
    }
}

fn complaint(how_far: &str) -> String {
    format!(
        "The load generator fell behind {how_far}. That says nothing about the target: send less load, or use a quieter machine."
    )
}
