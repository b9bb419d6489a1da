//! Signs that a run which is still degraded is on its way to recovery.

use std::ops::Range;
use std::time::Duration;

use tipover_clock::Time;
use tipover_metrics::{Count, Kind, Level};
use tipover_vocab::Mode;

use crate::backlog::Backlog;
use crate::baseline::Baseline;
use crate::bins::BinSeries;
use crate::evidence::Progress;
use crate::runs::RecordedRun;

pub fn find_progress(
    run: RecordedRun<'_>,
    baseline: &Baseline<'_>,
    degraded: &[&BinSeries<'_>],
) -> Option<Progress> {
    let backlog = Backlog::measure(run.recording, &run.scenario.phases().quarters());
    let [.., baseline_level] =
        Backlog::measure(baseline.recording, &baseline.get_quarters()).levels;
    let [first, _, last] = backlog.levels;
    // A backlog that was never above the baseline's is not the cause of the degradation.
    if backlog.is_falling() && first > 1.1 * baseline_level + 1.0 {
        let remaining_seconds = backlog.estimate_time_to_reach(baseline_level);
        return Some(Progress::BacklogFalls { first, last, remaining_seconds });
    }
    let is_backlog_stable =
        !backlog.overflows && !backlog.is_growing(baseline.get_rate(&baseline.list_loads()));
    find_waiting_controller(run)
        .filter(|_| is_backlog_stable)
        .or_else(|| {
            degraded
                .iter()
                .all(|series| series.has_just_recovered())
                .then_some(Progress::RecoveredLate)
        })
        .or_else(|| find_rising_fraction(run, baseline, degraded[0]))
}

/// Stands in for the backlog where a real service does not report one.
fn find_rising_fraction(
    run: RecordedRun<'_>,
    baseline: &Baseline<'_>,
    series: &BinSeries<'_>,
) -> Option<Progress> {
    let phases = run.scenario.phases();
    let hides_backlog = run.scenario.service.iter().any(|(name, service)| {
        service.is_real() && run.recording.view(name, phases.whole()).sum(Count::Waits) == 0.0
    });
    let [_, quarters @ ..] = phases.quarters();
    let fractions = quarters
        .each_ref()
        .map(|span| series.signal.measure(baseline, run.recording, span, span).get_fraction());
    let [Some(first), Some(second), Some(third)] = fractions else { return None };
    let remaining_seconds =
        (quarters[2].end - quarters[0].end).as_secs_f64() * (1.0 - third) / (third - first);
    let is_rising = second >= first - 0.01 && third >= second + 0.05;
    (baseline.mode == Mode::Live && hides_backlog && is_rising)
        .then_some(Progress::GoodFractionRises { first, remaining_seconds })
}

/// A breaker or guard that still rejects traffic, though it has had no recent setback.
fn find_waiting_controller(
    RecordedRun { scenario, recording }: RecordedRun<'_>,
) -> Option<Progress> {
    let after = scenario.phases().after();
    let recent = after.end - ((after.end - after.start) / 8).max(Duration::from_secs(3))..after.end;
    let settings = scenario.all_stages().last()?;
    let has_setback =
        |name: &str, span: Range<Time>| recording.view(name, span).sum(Count::Setbacks) > 0.0;
    let shedding_guards = recording
        .parts(Kind::Guard)
        .filter(|name| settings.guard.get(*name).is_some_and(|guard| guard.shed.is_some()));
    let rejecting: Vec<&str> = (recording.parts(Kind::Link).chain(shedding_guards))
        .filter(|name| recording.view(name, recent.clone()).peak(Level::Withheld) > 0.0)
        .collect();
    // A guard has a setback each time that its `exit` is false, so only the latest ones count.
    let second_half = scenario.phases().quarters()[2].start..after.end;
    let is_waiting = |name: &&str| {
        !has_setback(
            name,
            if settings.guard.contains_key(*name) { recent.clone() } else { second_half.clone() },
        )
    };
    let &name = rejecting.first().filter(|_| rejecting.iter().all(is_waiting))?;
    let guard = settings.guard.get(name);
    let time_to_close = match guard {
        Some(guard) => *guard.hold * (guard.ramp.len() as u32 + 1),
        None => {
            let breaker = settings
                .ends_of(name)
                .and_then(|(from, to)| settings.link_settings(from, to).breaker);
            breaker.map_or(Duration::ZERO, |breaker| {
                *breaker.open_for + *breaker.ramp_step() * breaker.ramp.len() as u32
            })
        }
    };
    let get_second =
        |age: u64| after.end - Duration::from_secs(age + 1)..after.end - Duration::from_secs(age);
    let seconds_since_setback =
        (0..after.end.secs() as u64).take_while(|&age| !has_setback(name, get_second(age))).count();
    Some(Progress::ControllerWaits {
        name: name.to_owned(),
        is_guard: guard.is_some(),
        remaining_seconds: time_to_close.as_secs_f64() - seconds_since_setback as f64,
    })
}
