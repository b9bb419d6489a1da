//! The command line: arguments, progress bars and exit codes.

mod args;
mod commands;
mod exit;
mod outputs;
mod work;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = args::Cli::parse_from(commands::translate(std::env::args_os().collect()));
    commands::dispatch(cli.command).unwrap_or_else(exit::Refusal::report).into()
}
