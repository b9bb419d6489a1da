use crate::{Effect, Reach, Site};

#[derive(Debug)]
pub struct LoseAck;

impl Effect for LoseAck {
    fn sites(&self) -> &'static [Site] {
        &[Site::Queue]
    }

    fn describe(&self, on: &str) -> String {
        format!("keeps acknowledgements from reaching `{on}`")
    }

    fn reach(&self) -> Reach {
        Reach::Acknowledgements
    }
}
