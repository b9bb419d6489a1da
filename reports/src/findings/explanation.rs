use serde::{Deserialize, Serialize};
use tipover_vocab::{Verdict, human};

use super::{Finding, Searched, verdict_words};
use crate::document::is_default;
use crate::outline::{Block, Tone, header};

/// Why a run went as it did, found by changing one thing at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub searched: Searched,
    pub verdict: Verdict,
    /// How many seeds each experiment ran on, and on how many the unchanged scenario fails.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seeds: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub failing_seeds: usize,
    /// Whether the run is healthy only because no fault hit anything.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untested: bool,
    /// The service that is the bottleneck in the failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saturated: Option<String>,
    pub story: Vec<String>,
    /// Things that may keep a jam going. There are none if there is no jam.
    pub suspects: Vec<Suspect>,
    pub protections: Vec<Protection>,
    pub fights: Vec<Fight>,
    /// All that were tried.
    pub cures: Vec<Cure>,
    pub experiments: usize,
    /// Experiments that could not be run, or were past the limit.
    pub left_out: usize,
    pub hops: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    pub name: String,
    /// The worst seed without it.
    pub verdict: Verdict,
    pub recovery_time: Option<f64>,
    /// Whether the failure ends without it on every seed.
    pub sustains: bool,
    /// On how many seeds the failure ends without it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub better_seeds: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Protection {
    pub name: String,
    pub effect: Effect,
    /// What is different without it.
    pub without: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Helps,
    Nothing,
    Harms,
    /// The seeds disagree.
    Varies,
}

/// Two controllers that serve fewer together than either does alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fight {
    pub pair: [String; 2],
    pub contention: f64,
    /// `ok` answers per second with both, and without each.
    pub together: f64,
    pub without: [f64; 2],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cure {
    pub name: String,
    /// A `[variant]` table, ready to paste.
    pub variant: String,
    pub verdict: Verdict,
    pub recovery_time: Option<f64>,
    /// What it costs a run with no fault.
    pub cost: String,
}

impl Explanation {
    fn culprits(&self) -> Vec<&str> {
        self.suspects
            .iter()
            .filter(|suspect| suspect.sustains)
            .map(|suspect| &*suspect.name)
            .collect()
    }

    fn working_cures(&self) -> impl Iterator<Item = &Cure> {
        self.cures.iter().filter(|cure| cure.verdict == Verdict::Healthy)
    }

    fn the_loop(&self) -> Vec<Block> {
        let sentence = match self.culprits()[..] {
            [] => "No one suspect keeps it going: the trouble stays whichever is taken away."
                .to_owned(),
            [one] => format!("It is kept going by {one}: take that away, and it gets better."),
            [first, ref others @ ..] => {
                format!(
                    "It is kept going by {first} together with {}: take any one away, and it gets better.",
                    human::list(others)
                )
            }
        };
        let saturated = self
            .saturated
            .as_ref()
            .map(|name| format!("The saturated resource is the worker pool of `{name}`."));
        let row = |each: &Suspect| {
            let mut verdict = verdict_words(each.verdict, each.recovery_time);
            if !each.sustains && each.better_seeds > 0 {
                verdict +=
                    &format!(", though better on {} of {} seeds", each.better_seeds, self.seeds);
            }
            vec![Tone::Plain.cell(&each.name), Tone::of(each.verdict).cell(verdict)]
        };
        let table = [header(["without", "the verdict is"])]
            .into_iter()
            .chain(self.suspects.iter().map(row));
        let mut blocks = vec![Block::Heading("What sustains it".to_owned())];
        blocks.extend(saturated.into_iter().chain([sentence]).map(Block::Paragraph));
        blocks.push(Block::Table(table.collect()));
        blocks
    }

    fn worth(&self) -> Vec<Block> {
        let row = |each: &Protection| {
            let effect = match each.effect {
                Effect::Helps => Tone::Good.cell("helps"),
                Effect::Nothing => Tone::Quiet.cell("adds nothing"),
                Effect::Harms => Tone::Bad.cell("does harm"),
                Effect::Varies => Tone::Unsure.cell("varies by seed"),
            };
            vec![Tone::Plain.cell(&each.name), effect, Tone::Plain.cell(&each.without)]
        };
        let table = [header(["protection", "in this run", "without it"])]
            .into_iter()
            .chain(self.protections.iter().map(row));
        let fight = |Fight { pair: [a, b], contention, together, without }: &Fight| {
            let ([without_a, without_b], together) =
                (without.map(human::rate), human::rate(*together));
            Block::Paragraph(format!(
                "A fight, with {} contention: {a} and {b} answer {together} together, against {without_a} without the first and {without_b} without the second.",
                human::share(*contention)
            ))
        };
        [Block::Heading("What each protection adds".to_owned()), Block::Table(table.collect())]
            .into_iter()
            .chain(self.fights.iter().map(fight))
            .collect()
    }

    fn remedies(&self) -> Vec<Block> {
        let paste = |cure: &Cure| {
            let healed = verdict_words(cure.verdict, cure.recovery_time);
            Block::Code(format!(
                "# {}: {healed}.\n# With no fault, {}.\n{}",
                cure.name, cure.cost, cure.variant
            ))
        };
        let failed: Vec<_> = self
            .cures
            .iter()
            .filter(|cure| cure.verdict != Verdict::Healthy)
            .map(|cure| format!("{} ({})", cure.name.to_lowercase(), cure.verdict))
            .collect();
        let failed = (!failed.is_empty()).then(|| {
            Block::Paragraph(format!("These were tried, and are no cure: {}.", human::list(failed)))
        });
        [Block::Heading("Cures, ready to paste".to_owned())]
            .into_iter()
            .chain(self.working_cures().map(paste))
            .chain(failed)
            .collect()
    }
}

impl Finding for Explanation {
    fn outline(&self) -> Vec<Block> {
        let mut blocks = vec![
            self.searched.heading(&format!("why it is {}", self.verdict)),
            Block::Paragraph(self.story.join(" ")),
        ];
        let sections = [
            (self.suspects.len(), self.the_loop()),
            (self.protections.len(), self.worth()),
            (self.cures.len(), self.remedies()),
        ];
        blocks.extend(
            sections
                .into_iter()
                .filter(|(entries, _)| *entries > 0)
                .flat_map(|(_, section)| section),
        );
        if self.left_out > 0 {
            let left = human::count(self.left_out, "more experiment");
            blocks.push(Block::Paragraph(format!(
                "It left out {left}, which could not be run or were past its limit."
            )));
        }
        blocks
    }

    fn conclusion(&self) -> String {
        let seeds =
            if self.seeds > 1 { format!(" on {} seeds each", self.seeds) } else { String::new() };
        let tried = human::count(self.experiments, "experiment") + &seeds;
        let worked = self.working_cures().count();
        match (self.verdict, self.fights.len()) {
            _ if self.untested => {
                "No fault hit anything, so this tested nothing: add a fault with an `at`."
                    .to_owned()
            }
            (verdict, _) if (1..self.seeds).contains(&self.failing_seeds) => format!(
                "After {tried}: it is {verdict} with seed {} and fails on {} of {} seeds, and {worked} of {} worked.",
                self.searched.seed,
                self.failing_seeds,
                self.seeds,
                human::count(self.cures.len(), "cure")
            ),
            (Verdict::Healthy, 0) => {
                format!("After {tried}: it heals by itself, and nothing fights.")
            }
            (Verdict::Healthy, fights) => format!(
                "After {tried}: it heals by itself, but {} of controllers can fight.",
                human::count(fights, "pair")
            ),
            (Verdict::Inconclusive, _) => {
                "The run is inconclusive, so there is no jam to explain.".to_owned()
            }
            (verdict, _) => format!(
                "After {tried}: it is {verdict}, and {worked} of {} worked.",
                human::count(self.cures.len(), "cure")
            ),
        }
    }

    fn status(&self) -> crate::Status {
        if self.verdict == Verdict::Inconclusive || self.untested {
            crate::Status::Unproven
        } else {
            crate::Status::Passed
        }
    }
}
