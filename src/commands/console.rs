use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use clap::Args;
use tipover_console::{Config, Console, News};

use crate::args::OneRun;
use crate::exit::{self, Exit, Refusal};
use crate::work;

#[derive(Args)]
pub struct ConsoleArgs {
    /// A scenario file, or a built-in scenario [default: the catalog and the lessons]
    file: Option<PathBuf>,
    #[command(flatten)]
    running: OneRun,
    /// Where the page is served [default: any free port]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// For people on other machines to watch, an address that they can reach
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    host: IpAddr,
    /// Where each day's record is saved
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    out: PathBuf,
    /// A lesson file, or a folder of them, to offer before the built-in ones
    #[arg(long, value_name = "PATH", conflicts_with_all = ["file", "live"])]
    lessons: Vec<PathBuf>,
}

pub fn serve(args: &ConsoleArgs) -> Result<Exit, Refusal> {
    let console = Console::new(Config {
        file: args.file.clone(),
        lessons: args.lessons.clone(),
        choices: args.running.choices(),
        address: SocketAddr::new(args.host, args.port),
        folder: args.out.clone(),
    })?;
    let control = work::interruptible()?;
    console.serve(tell, || control.is_interrupted()).map_err(Refusal::bad_input)?;
    Ok(Exit::Interrupted(control.signal.load(Relaxed) as u8))
}

fn tell(news: News<'_>) {
    match news {
        News::Serving { control, watch } => {
            _ = exit::emit(&format!("{control}\n{watch}\n"));
            exit::complain(
                "Open the first link. The second can only watch. Ctrl-C ends the day and saves it.",
            );
        }
        News::Closing => exit::complain("Closing. Any day in progress is judged and saved first."),
        News::Saved(Ok(folder)) => {
            exit::complain(&format!("The day is saved in {}", folder.display()))
        }
        News::Saved(Err(why)) => exit::complain(&format!("The day is not saved: {why}")),
    }
}
