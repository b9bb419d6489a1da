//! Findings as plain paragraphs and tables, which each report then draws in its own way.

use tipover_vocab::Verdict;

#[derive(Clone, Debug)]
pub enum Block {
    Heading(String),
    /// Names stand between backticks.
    Paragraph(String),
    /// The first row is the header.
    Table(Vec<Vec<Cell>>),
    /// Lines of a picture in characters of one width.
    Drawing(Vec<Vec<Cell>>),
    /// TOML to copy.
    Code(String),
}

#[derive(Clone, Debug)]
pub struct Cell {
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Quiet,
    Good,
    Unsure,
    Bad,
}

impl Tone {
    pub fn of(verdict: Verdict) -> Tone {
        match verdict {
            Verdict::Healthy => Tone::Good,
            Verdict::Draining | Verdict::Inconclusive => Tone::Unsure,
            Verdict::Oscillating | Verdict::Metastable | Verdict::Overloaded => Tone::Bad,
        }
    }

    pub fn cell(self, text: impl Into<String>) -> Cell {
        Cell { text: text.into(), tone: self }
    }
}

pub fn header<const N: usize>(titles: [&str; N]) -> Vec<Cell> {
    titles.map(|title| Tone::Quiet.cell(title)).into()
}
