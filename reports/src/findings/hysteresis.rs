use serde::{Deserialize, Serialize};
use tipover_vocab::human;

use super::{Finding, Searched};
use crate::Status;
use crate::outline::{Block, Cell, Tone};

const COLUMNS: usize = 72;
const ROWS: usize = 12;

/// The two loads between which a system has two stable states.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hysteresis {
    #[serde(flatten)]
    pub searched: Searched,
    /// There is none if it was not found.
    pub collapse_rate: Option<f64>,
    pub recovery_rate: Option<f64>,
    /// The scenario's own total load at its peak.
    pub load: f64,
    pub zone: Option<Zone>,
    pub probes: Vec<Held>,
}

/// Where a load lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Zone {
    Safe,
    Vulnerable,
    OverCapacity,
}

/// One constant load, held until it showed what it does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub rate: f64,
    /// Whether it began with an overload.
    pub after_jam: bool,
    /// Whether it recovered from the overload, but not from the scenario's own faults.
    #[serde(default, skip_serializing_if = "crate::document::is_default")]
    pub after_faults: bool,
    pub passed: bool,
    /// `ok` answers per second in its last quarter.
    pub goodput: f64,
    pub hops: u64,
}

impl Finding for Hysteresis {
    fn outline(&self) -> Vec<Block> {
        let mut blocks = vec![self.searched.heading("the hysteresis loop")];
        let rate =
            |rate: Option<f64>| Tone::Plain.cell(rate.map_or("not found".to_owned(), human::rate));
        let row = |name: &str, value, meaning: &str| {
            vec![Tone::Plain.cell(name), rate(value), Tone::Quiet.cell(meaning)]
        };
        blocks.extend(
            self.collapse_rate
                .filter(|rate| *rate > 0.0)
                .map(|collapse| Block::Drawing(self.draw(collapse))),
        );
        blocks.push(Block::Table(vec![
            crate::outline::header(["load", "rate", "meaning"]),
            row(
                "collapse_rate",
                self.collapse_rate,
                "the highest that stays healthy from a healthy start",
            ),
            row("recovery_rate", self.recovery_rate, "the highest at which a jam heals unaided"),
            row("today", Some(self.load), "the scenario's own, at its peak"),
        ]));
        if self.probes.iter().any(|probe| probe.after_faults) {
            let text = "The scenario's own faults set `recovery_rate`: they trigger a failure that plain overload does not.";
            blocks.push(Block::Paragraph(text.to_owned()));
        }
        blocks
    }

    fn conclusion(&self) -> String {
        let (load, recovery) = (human::rate(self.load), self.recovery_rate.unwrap_or(0.0));
        match self.zone {
            Some(Zone::Safe) => format!("Safe: at {load}, even a full jam heals by itself."),
            Some(Zone::Vulnerable) if recovery == 0.0 => format!(
                "Vulnerable: {load} is healthy until a push, and no lower load heals a jam."
            ),
            Some(Zone::Vulnerable) => format!(
                "Vulnerable: {load} is healthy until a push, and a jam then lasts until the load falls to {}.",
                human::rate(recovery)
            ),
            Some(Zone::OverCapacity) => {
                format!("Over capacity: at {load} it collapses with no push at all.")
            }
            None if self.collapse_rate.is_none()
                && self.probes.iter().all(|probe| probe.passed)
                && !self.probes.is_empty() =>
            {
                let highest = self.probes.iter().map(|probe| probe.rate).fold(0.0, f64::max);
                format!("No collapse was found up to {}.", human::rate(highest))
            }
            None => "The search did not finish.".to_owned(),
        }
    }

    fn status(&self) -> Status {
        if self.zone.is_some() { Status::Passed } else { Status::Unproven }
    }
}

impl Hysteresis {
    /// Goodput at this load, between the nearest probes that failed.
    pub fn jammed_goodput(&self, rate: f64) -> f64 {
        // From a healthy start, a load just past the edge is still on its way down.
        let has_jams = self.probes.iter().any(|probe| probe.after_jam && !probe.passed);
        let failed =
            || self.probes.iter().filter(|probe| !probe.passed && probe.after_jam == has_jams);
        let below =
            failed().filter(|probe| probe.rate <= rate).max_by(|a, b| a.rate.total_cmp(&b.rate));
        let above =
            failed().filter(|probe| probe.rate > rate).min_by(|a, b| a.rate.total_cmp(&b.rate));
        match (below, above) {
            (Some(low), Some(high)) => {
                low.goodput
                    + (high.goodput - low.goodput) * (rate - low.rate) / (high.rate - low.rate)
            }
            (low, high) => low.or(high).map_or(0.0, |probe| probe.goodput),
        }
    }

    fn draw(&self, collapse: f64) -> Vec<Vec<Cell>> {
        let widest = (1.25 * collapse).max(1.05 * self.load);
        let column =
            |rate: f64| ((rate / widest * (COLUMNS - 1) as f64).round() as usize).min(COLUMNS - 1);
        let row = |goodput: f64| {
            ((goodput / collapse * (ROWS - 1) as f64).round() as usize).min(ROWS - 1)
        };
        let recovery = self.recovery_rate.unwrap_or(collapse);
        let mut grid = vec![vec![Tone::Plain.cell(" "); COLUMNS]; ROWS];
        for (rate, arrow) in [(recovery, Tone::Good.cell("↑")), (collapse, Tone::Bad.cell("↓"))]
        {
            (row(self.jammed_goodput(rate))..row(rate))
                .for_each(|y| grid[y][column(rate)] = arrow.clone());
        }
        for (x, rate) in (0..COLUMNS).map(|x| (x, widest * x as f64 / (COLUMNS - 1) as f64)) {
            if x > column(recovery) {
                grid[row(self.jammed_goodput(rate))][x] = Tone::Bad.cell("×");
            }
            if x <= column(collapse) {
                grid[row(rate)][x] = Tone::Good.cell("●");
            }
        }
        let margin = |text: &str| Tone::Quiet.cell(format!("{text:>10} "));
        let mut lines = vec![vec![
            margin("goodput"),
            Tone::Good.cell("  ● healthy"),
            Tone::Bad.cell("  × jammed"),
        ]];
        for (y, cells) in grid.into_iter().enumerate().rev() {
            let label = if y == ROWS - 1 {
                human::rate(collapse)
            } else if y == 0 {
                "0".to_owned()
            } else {
                String::new()
            };
            lines.push([margin(&label), Tone::Quiet.cell("│")].into_iter().chain(cells).collect());
        }
        lines.push(vec![margin(""), Tone::Quiet.cell(format!("└{} load", "─".repeat(COLUMNS)))]);
        for (name, rate) in [
            ("heals", self.recovery_rate),
            ("today", Some(self.load)),
            ("collapses", Some(collapse)),
        ] {
            let mark =
                |rate| format!("{}↑ {name} {}", " ".repeat(column(rate) + 1), human::rate(rate));
            let left = |rate| {
                format!("{:>1$}", format!("{name} {} ↑", human::rate(rate)), column(rate) + 2)
            };
            let text = rate
                .map(|rate| if column(rate) > COLUMNS * 5 / 6 { left(rate) } else { mark(rate) });
            lines.extend(text.map(|text| vec![margin(""), Tone::Plain.cell(text)]));
        }
        lines
    }
}
