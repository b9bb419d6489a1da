use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tipover_vocab::{Verdict, human};

use super::{Finding, Point, Searched, Varied, verdict_words};
use crate::outline::{Block, Cell, Tone, header};

const CELL: usize = 4;
const CELLS_IN_A_ROW: usize = 21;

/// A map of verdicts over one or two settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sweep {
    #[serde(flatten)]
    pub searched: Searched,
    pub axes: Vec<Varied>,
    /// With several seeds, each point shows the worst.
    pub seeds: u32,
    pub points: Vec<Point>,
}

impl Sweep {
    /// The different values that one axis takes, rising.
    pub fn values(&self, axis: usize) -> Vec<f64> {
        let mut values: Vec<f64> =
            self.points.iter().filter_map(|point| point.values.get(axis).copied()).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        values
    }

    /// Times are seconds, and shares run from 0 to 1.
    pub fn to_csv(&self) -> String {
        let mut csv = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
        // A spreadsheet would take a path that starts with a sign for a formula.
        let as_text = |path: &str| {
            if path.starts_with(char::is_alphabetic) { path.to_owned() } else { format!("'{path}") }
        };
        let titles = self
            .axes
            .iter()
            .map(|axis| as_text(&axis.path))
            .chain(["verdict", "recovery_time"].map(String::from));
        let row = |point: &Point| {
            let results = [
                point.verdict.to_string(),
                point.recovery_time.map(|time| time.to_string()).unwrap_or_default(),
            ];
            point.values.iter().map(f64::to_string).chain(results).collect::<Vec<_>>()
        };
        for record in [titles.collect()].into_iter().chain(self.points.iter().map(row)) {
            csv.write_record(record).expect("writing to memory cannot fail");
        }
        String::from_utf8_lossy(&csv.into_inner().unwrap_or_default()).into_owned()
    }

    /// What the map shows at each pair of values.
    pub(crate) fn cells(&self) -> impl Fn(f64, f64) -> Cell {
        let key = |values: &[f64]| values.iter().map(|value| value.to_bits()).collect::<Vec<_>>();
        let points: IndexMap<_, _> =
            self.points.iter().map(|point| (key(&point.values), point)).collect();
        move |x, y| cell(points.get(&key(&[x, y])).copied())
    }

    fn map(&self, across: &Varied, down: &Varied) -> Vec<Block> {
        let cell_at = self.cells();
        let margin = |text: &str| Tone::Quiet.cell(format!("{text:>10} "));
        let panel = |columns: &[f64]| {
            let mut lines = vec![vec![Tone::Quiet.cell(&down.path)]];
            for y in self.values(1).into_iter().rev() {
                let cells = columns.iter().map(|&x| cell_at(x, y));
                lines.push(
                    [margin(&down.unit.show(y)), Tone::Quiet.cell("│")]
                        .into_iter()
                        .chain(cells)
                        .collect(),
                );
            }
            let labels: Vec<String> = columns.iter().map(|&x| across.unit.show(x)).collect();
            let stride = (labels.iter().map(String::len).max().unwrap_or(0) + 1).div_ceil(CELL);
            let labels: String = labels
                .iter()
                .step_by(stride)
                .map(|label| format!("{label:>0$}", stride * CELL))
                .collect();
            let width = 12 + CELL - (stride * CELL).min(12);
            lines.push(vec![
                margin(""),
                Tone::Quiet.cell(format!("└{}", "─".repeat(columns.len() * CELL))),
            ]);
            lines.push(vec![Tone::Quiet.cell(format!("{:width$}{labels}", ""))]);
            lines.push(vec![margin(""), Tone::Quiet.cell(format!(" {}", across.path))]);
            Block::Drawing(lines)
        };
        let legend = "A number is `healthy`, after that many seconds. D is `draining`, O `oscillating`, M `metastable`, X `overloaded` and ? `inconclusive`.";
        self.values(0)
            .chunks(CELLS_IN_A_ROW)
            .map(panel)
            .chain([Block::Paragraph(legend.to_owned())])
            .collect()
    }
}

fn cell(point: Option<&Point>) -> Cell {
    let Some(point) = point else { return Tone::Plain.cell(" ".repeat(CELL)) };
    let sign = ["", "D", "O", "M", "X", "?"][point.verdict as usize];
    let text = point.recovery_time.map_or(sign.to_owned(), |time| {
        if time > 999.0 { "1k+".to_owned() } else { format!("{time:.0}") }
    });
    Tone::of(point.verdict).cell(format!("{text:>CELL$}"))
}

impl Finding for Sweep {
    fn outline(&self) -> Vec<Block> {
        let drawn = match &self.axes[..] {
            [across, down] => self.map(across, down),
            [axis] => {
                let slowest =
                    self.points.iter().filter_map(|point| point.recovery_time).fold(1.0, f64::max);
                let row = |point: &Point| {
                    let bar =
                        "█"
                            .repeat((point.recovery_time.unwrap_or(0.0) / slowest * 30.0).round()
                                as usize);
                    let (tone, value) =
                        (Tone::of(point.verdict), point.values.first().copied().unwrap_or(0.0));
                    vec![
                        Tone::Plain.cell(axis.unit.show(value)),
                        tone.cell(verdict_words(point.verdict, point.recovery_time)),
                        tone.cell(bar),
                    ]
                };
                vec![Block::Table(
                    [header([&axis.path, "verdict", "recovery"])]
                        .into_iter()
                        .chain(self.points.iter().map(row))
                        .collect(),
                )]
            }
            _ => Vec::new(),
        };
        [self.searched.heading("a map of verdicts")].into_iter().chain(drawn).collect()
    }

    fn conclusion(&self) -> String {
        let count = |verdict| self.points.iter().filter(|point| point.verdict == verdict).count();
        let counts = Verdict::ALL.into_iter().filter(|verdict| count(*verdict) > 0);
        let counts = human::list(counts.map(|verdict| format!("{} {verdict}", count(verdict))));
        let seeds = if self.seeds > 1 {
            format!(", each the worst of {} seeds", self.seeds)
        } else {
            String::new()
        };
        match self.points.len() {
            0 => "No point was run.".to_owned(),
            points => format!("{}{seeds}: {counts}.", human::count(points, "point")),
        }
    }
}
