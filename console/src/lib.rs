//! The page on which people push a running system, and its server.

mod door;
mod lesson;
mod room;
mod routes;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use tipover_clock::{run_real, sleep, spawn};
use tipover_harness::Choices;
use tipover_proxy::http::serve;
use tipover_proxy::{Alarm, cause, listen};
use tipover_scenarios::{Diagnostic, Diagnostics};

use door::Door;
use room::Room;
use routes::Server;

/// How often it looks whether to stop, and whether a day has been saved.
const LOOK: Duration = Duration::from_millis(50);
/// How long open pages get to fetch the last state.
const FINAL_STATE_TIME: Duration = Duration::from_millis(400);

#[derive(Clone, Debug)]
pub struct Config {
    /// With none, the page offers the catalog and the lessons.
    pub file: Option<PathBuf>,
    /// Files of lessons, or folders of them.
    pub lessons: Vec<PathBuf>,
    pub choices: Choices,
    pub address: SocketAddr,
    /// Where days are saved.
    pub folder: PathBuf,
}

pub enum News<'a> {
    /// The link that can do everything, and the one that can only watch.
    Serving {
        control: String,
        watch: String,
    },
    /// A long virtual day takes a while to save, as it is played again.
    Closing,
    Saved(&'a Result<PathBuf, String>),
}

/// A console that has passed its checks.
pub struct Console {
    room: Room,
    address: SocketAddr,
}

impl Console {
    pub fn new(config: Config) -> Result<Console, Diagnostics> {
        let Config { file, choices, folder, .. } = &config;
        if file.is_none()
            && !(choices.variants.is_empty()
                && choices.set.is_empty()
                && choices.live.iter().all(|live| live.proxy.is_none()))
        {
            return Err(Diagnostic::error("--variant, --set and --proxy need a FILE").into());
        }
        let unwritable = |error| {
            Diagnostic::error(format!("cannot save in {}: {}", folder.display(), cause(&error)))
        };
        std::fs::create_dir_all(folder)
            .and_then(|()| tempfile::tempfile_in(folder))
            .map_err(unwritable)?;
        Ok(Console { address: config.address, room: Room::new(config)? })
    }

    /// Serves until `is_stopped`, and then ends the day and saves it. An error says why it could not start.
    pub fn serve(
        self,
        tell: impl Fn(News<'_>),
        is_stopped: impl Fn() -> bool,
    ) -> Result<(), String> {
        let Console { room, address } = self;
        let cannot = |error| format!("the console cannot listen on {address}: {}", cause(&error));
        let server = Rc::new(Server { room, door: Door::new(address.ip()) });
        let serving = async {
            let listener = listen(address).map_err(cannot)?;
            let [control, watch] = server.door.links(listener.local_addr().map_err(cannot)?);
            server.room.begin();
            tell(News::Serving { control, watch });
            let shared = server.clone();
            spawn(serve(listener, Alarm::default(), move |request| shared.clone().answer(request)));
            let report_until = async |is_done: &dyn Fn() -> bool| {
                let mut is_last = false;
                while !is_last {
                    sleep(LOOK).await;
                    is_last = is_done();
                    if let Some(record) = server.room.new_record() {
                        tell(News::Saved(&record.saved));
                    }
                }
            };
            report_until(&is_stopped).await;
            tell(News::Closing);
            server.room.start_closing();
            report_until(&|| server.room.is_closed()).await;
            sleep(FINAL_STATE_TIME).await;
            Ok(())
        };
        run_real(serving).map_err(cannot)?
    }
}
