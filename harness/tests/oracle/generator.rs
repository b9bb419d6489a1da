//! Random scenarios: an API with a database behind it, and one feature that verdicts must handle.

use tipover_clock::Stream;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    OpenLoop,
    ClosedLoop,
    RateCurve,
    LowRate,
    Queue,
    Fallback,
    Action,
}

impl Family {
    pub const ALL: [Family; 7] = [
        Family::OpenLoop,
        Family::ClosedLoop,
        Family::RateCurve,
        Family::LowRate,
        Family::Queue,
        Family::Fallback,
        Family::Action,
    ];
}

pub struct Case {
    pub family: Family,
    pub duration_seconds: u32,
    /// `None` if the fault lasts to the end.
    pub fault_end_second: Option<u32>,
    /// TOML lines for the system, without the `rate` of `users`.
    system: String,
    /// The `rate` line of `users` as the scenario has it, and at the constant rate that the fault meets.
    rate_curve: String,
    constant_rate: String,
    /// TOML lines for the fault, and for the operator's responses that do not last.
    disturbances: String,
}

const FAULT_START_SECOND: u32 = 20;

struct Random(Stream);

impl Random {
    fn draw_between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.uniform()
    }

    fn draw_integer(&mut self, low: u32, high: u32) -> u32 {
        self.draw_between(low.into(), f64::from(high + 1)) as u32
    }

    fn choose<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.draw_integer(0, options.len() as u32 - 1) as usize].clone()
    }

    /// `lines` with this `probability`, and otherwise nothing.
    fn include(&mut self, probability: f64, lines: String) -> String {
        if self.0.chance(probability) { lines + "\n" } else { String::new() }
    }

    fn draw_distribution(&mut self, mean_seconds: f64) -> String {
        self.choose(&[
            format_seconds(mean_seconds),
            format!("{{ dist = 'exponential', mean = {} }}", format_seconds(mean_seconds)),
            format!(
                "{{ dist = 'lognormal', p50 = {}, p99 = {} }}",
                format_seconds(0.89 * mean_seconds),
                format_seconds(2.7 * mean_seconds)
            ),
        ])
    }
}

fn format_seconds(seconds: f64) -> String {
    format!("'{}us'", (seconds * 1e6).round())
}

/// The figures that every family sizes its settings from.
struct Sizing {
    rate: f64,
    workers: u32,
    work_seconds: f64,
    timeout_seconds: f64,
    fault_end_second: u32,
}

impl Case {
    pub fn generate(seed: u64) -> Case {
        let random = &mut Random(Stream::new(seed, "oracle"));
        let rate = random.choose(&[10.0, 20.0, 40.0, 60.0, 100.0]);
        let workers = random.choose(&[2, 4, 8, 16]);
        let work_seconds = random.draw_between(0.4, 0.9) * f64::from(workers) / rate;
        let fault_seconds = random.choose(&[1, 2, 5, 10, 20]);
        let sizing = Sizing {
            rate,
            workers,
            work_seconds,
            timeout_seconds: work_seconds * random.draw_between(8.0, 25.0),
            fault_end_second: FAULT_START_SECOND + fault_seconds,
        };
        let family = Family::ALL[seed as usize % Family::ALL.len()];
        let effect = random.choose(&[
            "stall = true",
            "stall = true",
            "slowdown = 4",
            "slowdown = 12",
            "error = 500",
            "hang = true",
            "down = true",
        ]);
        let constant_rate = format!("load.users.rate = {rate}\n");
        let mut case = Case {
            family,
            duration_seconds: sizing.fault_end_second + random.draw_integer(50, 110),
            fault_end_second: Some(sizing.fault_end_second),
            system: format!(
                "seed = {seed}\nload.users.to = 'api'\nservice.db.work = {}\n",
                random.draw_distribution(work_seconds)
            ),
            rate_curve: constant_rate.clone(),
            constant_rate,
            disturbances: format!(
                "fault.trigger = {{ on = 'db', at = '{FAULT_START_SECOND}s', for = '{fault_seconds}s', {effect} }}\n"
            ),
        };
        match family {
            Family::Queue => case.add_queue(random, &sizing),
            _ => case.add_api(random, &sizing),
        }
        match family {
            Family::OpenLoop | Family::Queue => {}
            Family::ClosedLoop => case.close_loop(random, &sizing),
            Family::RateCurve => case.add_rate_curve(random, &sizing),
            Family::LowRate => case.add_low_rate_load(random, &sizing),
            Family::Fallback => case.add_fallback(random, &sizing),
            Family::Action => case.add_actions(random, &sizing),
        }
        case
    }

    /// The scenario whose verdict is checked.
    pub fn get_text(&self) -> String {
        format!(
            "duration = '{}s'\n{}{}{}",
            self.duration_seconds, self.system, self.rate_curve, self.disturbances
        )
    }

    /// The scenario at constant load for `seconds`.
    pub fn get_long_text(&self, seconds: u32, has_disturbances: bool) -> String {
        let disturbances = if has_disturbances { &self.disturbances } else { "" };
        format!("duration = '{seconds}s'\n{}{}{disturbances}", self.system, self.constant_rate)
    }

    fn add_api(&mut self, random: &mut Random, sizing: &Sizing) {
        let attempts = random.draw_integer(2, 4);
        let backoff = random.choose(&["0s", "200ms", "2s"]);
        let budget = random.choose(&["", "", "", ", budget = '10%'"]);
        let queue_capacity = random.choose(&[20, 100, 500, 2000]);
        self.system += &format!(
            "load.users.timeout = {}\nservice.api.workers = {}\nservice.api.calls = ['db']\n",
            format_seconds(sizing.timeout_seconds),
            sizing.workers
        );
        self.system += &random.include(
            0.7,
            format!(
                "load.users.retry = {{ attempts = {attempts}, backoff = '{backoff}'{budget} }}"
            ),
        );
        self.system += &random.include(0.7, format!("service.api.queue = {queue_capacity}"));
        self.system += &random.include(0.1, "service.api.drop_expired = true".to_owned());
        self.system += &random.include(0.1, "service.api.order = 'lifo'".to_owned());
    }

    fn add_queue(&mut self, random: &mut Random, sizing: &Sizing) {
        let attempts = random.draw_integer(1, 4);
        let batch_size = random.choose(&[50, 1000]);
        let queue_capacity = random.choose(&[20, 100, 100, 1000]);
        self.system += &format!(
            "service.api.calls = ['jobs']\nqueue.jobs.consumer = 'db'\nqueue.jobs.timeout = {}\n\
             service.db.workers = {}\nservice.db.queue = {queue_capacity}\n",
            format_seconds(0.6 * sizing.timeout_seconds),
            sizing.workers
        );
        let redrive =
            random.include(0.3, "queue.jobs.redrive = { every = '10s', attempts = 2 }".to_owned());
        self.system += &random
            .include(0.8, format!("{redrive}queue.jobs.retry = {{ attempts = {attempts} }}"));
        self.system += &random.include(0.7, format!("queue.jobs.batch = {batch_size}"));
        self.system += &random.include(0.2, "queue.jobs.capacity = 300".to_owned());
    }

    fn close_loop(&mut self, random: &mut Random, sizing: &Sizing) {
        let think_seconds = sizing.work_seconds * random.choose(&[0.2, 5.0, 30.0, 100.0]);
        let user_count = (sizing.rate * (think_seconds + sizing.work_seconds)).ceil();
        self.constant_rate = format!(
            "load.users.users = {user_count}\nload.users.think = {}\n",
            random.draw_distribution(think_seconds)
        );
        self.rate_curve = self.constant_rate.clone();
        if random.0.chance(0.25) {
            let latency = format_seconds(sizing.work_seconds * random.choose(&[0.05, 1.0, 4.0]));
            self.replace_with_lasting_fault(&format!("on = 'users', latency = {latency}"));
        }
    }

    fn replace_with_lasting_fault(&mut self, keys: &str) {
        self.disturbances = format!("fault.trigger = {{ at = '{FAULT_START_SECOND}s', {keys} }}\n");
        self.fault_end_second = None;
    }

    fn add_rate_curve(&mut self, random: &mut Random, sizing: &Sizing) {
        let (rate, end) = (sizing.rate, self.duration_seconds);
        let turn = random.draw_integer(sizing.fault_end_second, end - 25);
        let low_rate = rate * random.draw_between(0.05, 0.5);
        let points = random.choose(&[
            format!("['{turn}s', {rate}], ['{turn}s', 0]"),
            format!("['{turn}s', {rate}], ['{}s', {low_rate}]", turn + 10),
            format!("['{turn}s', {rate}], ['{end}s', 0]"),
            format!(
                "['{turn}s', {rate}], ['{}s', {low_rate}], ['{}s', {low_rate}], ['{}s', {rate}]",
                turn + 1,
                turn + 15,
                turn + 16
            ),
            format!("['0s', {low_rate}], ['15s', {rate}]"),
        ]);
        self.rate_curve = format!("load.users.rate = [{points}]\n");
    }

    fn add_low_rate_load(&mut self, random: &mut Random, sizing: &Sizing) {
        let rate = random.choose(&[0.2, 0.5, 1.0, 2.0, 4.0]);
        let work_seconds = random.draw_between(0.3, 0.7) / rate;
        self.system += &format!(
            "load.checkout = {{ to = 'payments', rate = {rate}, timeout = {}, retry = {{ attempts = {} }} }}\n\
             service.payments = {{ workers = 1, work = {} }}\n",
            format_seconds(work_seconds * random.draw_between(5.0, 10.0)),
            random.draw_integer(1, 4),
            format_seconds(work_seconds)
        );
        match random.draw_integer(0, 2) {
            0 => {}
            1 => {
                let seconds = sizing.fault_end_second - FAULT_START_SECOND;
                self.disturbances = format!(
                    "fault.trigger = {{ on = 'payments', at = '{FAULT_START_SECOND}s', for = '{seconds}s', stall = true }}\n"
                );
            }
            _ => self.replace_with_lasting_fault(&format!(
                "on = 'checkout', error = 400, share = '{}%'",
                random.choose(&[1, 40, 100])
            )),
        }
    }

    fn add_fallback(&mut self, random: &mut Random, sizing: &Sizing) {
        let attempts = random.draw_integer(2, 3);
        let open_seconds = random.choose(&[2, 10, 45]);
        self.system += &format!(
            "service.db.workers = {}\nlink.api.db.fallback = true\nlink.api.db.timeout = {}\n",
            sizing.workers,
            format_seconds(sizing.work_seconds * random.draw_between(6.0, 10.0))
        );
        self.system = self.system.replace(
            &format!("service.api.workers = {}", sizing.workers),
            "service.api.workers = 1000",
        );
        self.system += &random.include(0.6, format!("link.api.db.retry.attempts = {attempts}"));
        self.system +=
            &random.include(0.4, format!("link.api.db.breaker.open_for = '{open_seconds}s'"));
        self.system += &random.include(
            0.25,
            "load.users.keys.count = 200\nlink.api.db.cache = { size = 100, ttl = '10s' }"
                .to_owned(),
        );
    }

    fn add_actions(&mut self, random: &mut Random, sizing: &Sizing) {
        let start = sizing.fault_end_second + random.draw_integer(0, 15);
        let seconds = random.draw_integer(5, 20);
        let format_limit = |fraction: f64| {
            format!("set.'service.api.rate_limit' = {{ rate = {} }}", sizing.rate * fraction)
        };
        match random.draw_integer(0, 6) {
            0 => {
                self.disturbances +=
                    &format!("action.restart = {{ at = '{start}s', restart = 'api' }}\n")
            }
            1 => {
                self.disturbances += &format!(
                    "action.shed = {{ at = '{start}s', for = '{seconds}s', {} }}\n",
                    format_limit(0.3)
                )
            }
            2 => {
                self.disturbances += &format!(
                    "action.pause = {{ at = '{start}s', for = '{seconds}s', {} }}\n",
                    format_limit(0.0001)
                )
            }
            3 => {
                for (index, fraction) in (0..).zip([0.25, 0.75, 0.95, 20.0]) {
                    self.disturbances += &format!(
                        "action.step{index} = {{ at = '{}s', {} }}\n",
                        start + 7 * index,
                        format_limit(fraction)
                    );
                }
            }
            4 => {
                self.disturbances += &format!(
                    "action.scale = {{ at = '{start}s', set.'service.api.workers' = {} }}\n",
                    sizing.workers * 3
                )
            }
            5 => {
                self.disturbances +=
                    &format!("action.forgotten = {{ at = '{start}s', {} }}\n", format_limit(0.6))
            }
            // The run with no fault gets this action too, so that both runs end at the same load.
            _ => {
                self.system += &format!(
                    "action.divert = {{ at = '{start}s', set.'load.users.rate' = {} }}\n",
                    sizing.rate * 0.5
                )
            }
        }
    }
}
