use tipover_vocab::Share;

use crate::{Effect, Reach, Site, Upset};

#[derive(Debug)]
pub struct Flush(pub Share);

impl Effect for Flush {
    fn sites(&self) -> &'static [Site] {
        &[Site::Load, Site::Link]
    }

    fn describe(&self, on: &str) -> String {
        format!("empties {} of the cache of `{on}`", self.0)
    }

    fn reach(&self) -> Reach {
        Reach::Whole(Upset::Flush(self.0.get()))
    }

    fn is_instant(&self) -> bool {
        true
    }
}
