mod catalog;
mod console;
mod proxy;
mod reference_app;
mod results;
mod run;
mod search;
mod toxiproxy_cli;

use clap::CommandFactory;

pub use console::ConsoleArgs;
pub use proxy::{ProxyArgs, token, translate};
pub use reference_app::AppArgs;
pub use search::{SearchArgs, SweepArgs, TipArgs};
pub use toxiproxy_cli::ToxiproxyCliArgs;

use crate::args::{Cli, Command};
use crate::exit::{self, Exit, Refusal};

pub fn dispatch(command: Command) -> Result<Exit, Refusal> {
    match command {
        Command::Run(args) => return run::run(&args),
        Command::Check(args) => return run::check(&args),
        Command::List => catalog::list(),
        Command::Show { name } => catalog::show(&name),
        Command::New { name, live } => catalog::new(&name, live),
        Command::Hysteresis(args) => return search::hysteresis(&args),
        Command::Tip(args) => return search::tip(&args),
        Command::Sweep(args) => return search::sweep(&args),
        Command::Explain(args) => return search::explain(&args),
        Command::Report { files, csv, outputs } => return results::report(&files, &csv, &outputs),
        Command::Compare { before, after, outputs } => {
            return results::compare([&before, &after], &outputs);
        }
        Command::Console(args) => return console::serve(&args),
        Command::Proxy(args) => proxy::serve(args),
        Command::ToxiproxyCli(args) => return toxiproxy_cli::run(args),
        Command::ReferenceApp(args) => reference_app::serve(args),
        Command::Schema => exit::emit(&format!("{:#}\n", tipover_scenarios::schema())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tipover", &mut script);
            exit::emit(&String::from_utf8_lossy(&script))
        }
    }
    .map(|()| Exit::Passed)
}
