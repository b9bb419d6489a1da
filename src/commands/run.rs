use tipover_harness::{Choices, Plan};
use tipover_vocab::{Severity, human};

use crate::args::{CheckArgs, RunArgs};
use crate::exit::{self, Exit, Refusal};
use crate::work;

pub fn run(args: &RunArgs) -> Result<Exit, Refusal> {
    let choices = Choices {
        seeds: args.seeds,
        traces: args.trace,
        shard: args.shard,
        ..args.running.choices()
    };
    let plan = Plan::open(&args.files, choices)?;
    let outputs = args.outputs.prepare()?;
    let warnings = plan.get_warnings();
    if warnings.count(Severity::Warning) > 0 {
        exit::complain(&(warnings.styled() + "\n"));
    }
    work::announce(&human::count(plan.runs(), "live run"), plan.live_time());
    work::perform(&outputs, |control| plan.run(control))
}

pub fn check(args: &CheckArgs) -> Result<Exit, Refusal> {
    let (variants, found) = Plan::check(&args.files, &args.selection.choices());
    let warnings = found.count(Severity::Warning);
    let report = if warnings > 0 { found.styled() + "\n\n" } else { String::new() };
    found.or(())?;
    let (variants, warnings) =
        (human::count(variants, "variant"), human::count(warnings, "warning"));
    exit::show(&format!("{report}Checked {variants}: no errors, {warnings}.\n"))?;
    Ok(Exit::Passed)
}
