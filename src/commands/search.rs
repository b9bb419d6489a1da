use std::path::PathBuf;

use clap::{Args, value_parser};
use tipover_harness::{Choices, Diagnostics, Inquiry, Search};
use tipover_reports::Part;
use tipover_vocab::human;

use crate::args::Running;
use crate::exit::{Exit, Refusal};
use crate::outputs::{OutputArgs, Outputs};
use crate::work;

#[derive(Args)]
pub struct SearchArgs {
    /// A scenario file, or a built-in scenario. Its base is used unless --variant names another
    file: PathBuf,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    outputs: OutputArgs,
}

#[derive(Args)]
pub struct TipArgs {
    /// The setting and its range, as in fault.slow-ai.for=100ms..10s
    #[arg(long, value_name = "PATH=LOW..HIGH")]
    vary: String,
    /// Search with N seeds, and say where they disagree
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    seeds: Option<u32>,
    #[command(flatten)]
    search: SearchArgs,
}

#[derive(Args)]
pub struct SweepArgs {
    /// A setting and its range; give it once or twice
    #[arg(long, value_name = "PATH=LOW..HIGH", required = true)]
    vary: Vec<String>,
    /// How many values of each setting, or of the first and the second as 20,5
    #[arg(long, value_name = "N", default_value = "10", value_delimiter = ',')]
    steps: Vec<usize>,
    /// Run each point with N seeds, and show the worst
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    seeds: Option<u32>,
    /// Run only part I of N, for `report` to join
    #[arg(long, value_name = "I/N")]
    shard: Option<Part>,
    /// Write the points as CSV
    #[arg(long, value_name = "PATH")]
    csv: Option<PathBuf>,
    #[command(flatten)]
    search: SearchArgs,
}

impl SearchArgs {
    fn ask(
        &self,
        choices: Choices,
        outputs: &Outputs,
        question: impl for<'a> FnOnce(&'a Search) -> Result<Inquiry<'a>, Diagnostics>,
    ) -> Result<Exit, Refusal> {
        let search = Search::open(&self.file, choices)?;
        let inquiry = question(&search)?;
        work::announce(
            &format!("about {}", human::count(inquiry.runs, "live run")),
            inquiry.live_time,
        );
        work::perform(outputs, |control| inquiry.answer(control))
    }
}

pub fn hysteresis(args: &SearchArgs) -> Result<Exit, Refusal> {
    args.ask(args.running.choices(), &args.outputs.prepare()?, Search::hysteresis)
}

pub fn explain(args: &SearchArgs) -> Result<Exit, Refusal> {
    args.ask(args.running.choices(), &args.outputs.prepare()?, Search::explain)
}

pub fn tip(TipArgs { vary, seeds, search: args }: &TipArgs) -> Result<Exit, Refusal> {
    args.ask(
        Choices { seeds: *seeds, ..args.running.choices() },
        &args.outputs.prepare()?,
        |search| search.tip(vary),
    )
}

pub fn sweep(
    SweepArgs { vary, steps, seeds, shard, csv, search: args }: &SweepArgs,
) -> Result<Exit, Refusal> {
    let mut outputs = args.outputs.prepare()?;
    outputs.add_csv(csv)?;
    args.ask(
        Choices { seeds: *seeds, shard: *shard, ..args.running.choices() },
        &outputs,
        |search| search.sweep(vary, steps),
    )
}
