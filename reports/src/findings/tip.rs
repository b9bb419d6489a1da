use serde::{Deserialize, Serialize};
use tipover_vocab::{Verdict, human};

use super::{Finding, Point, Searched, Varied, verdict_words};
use crate::outline::{Block, Tone, header};

/// The value of one setting at which the verdict flips.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tip {
    #[serde(flatten)]
    pub searched: Searched,
    #[serde(flatten)]
    pub varied: Varied,
    /// The first flip to or from `healthy`, or else the first of any kind. There is none if the
    /// verdict never flips.
    pub value: Option<f64>,
    /// With the first seed, as are `points`.
    pub flips: Vec<Flip>,
    pub points: Vec<Point>,
    pub seeds: u32,
    /// With several seeds: the range over which they give different verdicts.
    pub disagreement: Option<[f64; 2]>,
}

/// Two close values with different verdicts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flip {
    pub low: f64,
    pub high: f64,
    pub below: Verdict,
    pub above: Verdict,
}

impl Flip {
    /// The one that matters most.
    pub fn chief(flips: &[Flip]) -> Option<&Flip> {
        flips
            .iter()
            .find(|flip| [flip.below, flip.above].contains(&Verdict::Healthy))
            .or(flips.first())
    }
}

impl Finding for Tip {
    fn outline(&self) -> Vec<Block> {
        let mut table = vec![header([&self.varied.path, "verdict"])];
        for alike in self.points.chunk_by(|a, b| a.verdict == b.verdict) {
            let (first, last) = (&alike[0], &alike[alike.len() - 1]);
            let show =
                |point: &Point| self.varied.show(point.values.first().copied().unwrap_or(0.0));
            let values = if alike.len() > 1 {
                format!("{} to {}", show(first), show(last))
            } else {
                show(first)
            };
            let slowest = alike.iter().filter_map(|point| point.recovery_time).reduce(f64::max);
            let words = verdict_words(first.verdict, slowest).replace("after", "within");
            table.push(vec![Tone::Plain.cell(values), Tone::of(first.verdict).cell(words)]);
        }
        let mut blocks = vec![self.searched.heading("the tipping point"), Block::Table(table)];
        if self.points.iter().any(|point| point.verdict == Verdict::Draining) {
            let note = "Where `draining` begins depends on the run's length: with a longer `duration`, more of it would be `healthy`.";
            blocks.push(Block::Paragraph(note.to_owned()));
        }
        blocks
    }

    fn conclusion(&self) -> String {
        let varied @ Varied { path, low, high, .. } = &self.varied;
        let seeds = match self.disagreement.map(|range| range.map(|value| varied.show(value))) {
            Some([from, to]) => format!(" The {} seeds disagree from {from} to {to}.", self.seeds),
            None if self.seeds > 1 => format!(" All {} seeds agree.", self.seeds),
            None => String::new(),
        };
        let (Some(first), Some(last)) = (self.points.first(), self.points.last()) else {
            return "The search did not finish.".to_owned();
        };
        let Some(flip) = Flip::chief(&self.flips) else {
            let (low, high, tried) =
                (varied.show(*low), varied.show(*high), human::count(self.points.len(), "value"));
            return format!(
                "No tipping point: the verdict is {} at all {tried} of {path} tried, from {low} to {high}.{seeds}",
                first.verdict
            );
        };
        let ends =
            if first.verdict == last.verdict { ", and both ends give the same one" } else { "" };
        let more = match self.flips.len() {
            1 => String::new(),
            times => {
                format!(" The verdict flips more than once in this range ({times} times){ends}.")
            }
        };
        let (below, above) = (varied.show(flip.low), varied.show(flip.high));
        format!(
            "It tips from {} at {path} = {below} to {} at {above}.{more}{seeds}",
            flip.below, flip.above
        )
    }
}
