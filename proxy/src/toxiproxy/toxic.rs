use std::cell::{Cell, RefCell};

use serde_json::{Value, json};
use tipover_clock::stable_hash;
use tipover_faults::valves::{Tamper, Valve, Way, draws};

use super::Refusal;
use super::input::ToxicInput;
use super::kinds::{Attributes, Kind};

pub struct Toxic {
    pub name: String,
    pub kind: &'static Kind,
    pub way: Way,
    /// The way, in the letter case in which it was given.
    stream: String,
    toxicity: Cell<f32>,
    attributes: RefCell<Attributes>,
    edition: Cell<u32>,
    seed: u64,
}

impl Toxic {
    /// The checks come in Toxiproxy's order.
    pub fn new(
        input: ToxicInput,
        seed: u64,
        is_taken: impl Fn(&str) -> bool,
    ) -> Result<Toxic, Refusal> {
        let stream = input.stream.clone().unwrap_or("downstream".to_owned());
        let way = match &*stream.to_lowercase() {
            "upstream" => Way::Up,
            "downstream" => Way::Down,
            _ => {
                return Err(Refusal::new(
                    400,
                    "stream was invalid, can be either upstream or downstream",
                ));
            }
        };
        let kind = Kind::named(&input.kind).ok_or(Refusal::new(400, "invalid toxic type"))?;
        let name = if input.name.is_empty() {
            format!("{}_{stream}", kind.name)
        } else {
            input.name.clone()
        };
        if is_taken(&name) {
            return Err(Refusal::new(409, "toxic already exists"));
        }
        let (attributes, edition) = Default::default();
        let toxic =
            Toxic { name, kind, way, stream, toxicity: Cell::new(1.0), attributes, edition, seed };
        toxic.update(input)?;
        Ok(toxic)
    }

    pub fn update(&self, input: ToxicInput) -> Result<(), Refusal> {
        let merged = self.kind.merge(&self.attributes.borrow(), input.attributes)?;
        if input.toxicity.is_some_and(f32::is_infinite) {
            return Err(Refusal::bad_body("toxicity is too large"));
        }
        self.attributes.replace(merged);
        self.toxicity.update(|old| input.toxicity.unwrap_or(old));
        self.edition.update(|edition| edition.wrapping_add(1));
        Ok(())
    }

    pub fn to_json(&self) -> Value {
        // By way of its text, so that 1 stays `1` and 0.1 stays `0.1`.
        let toxicity: Value = self.toxicity.get().to_string().parse().unwrap_or_default();
        json!({
            "attributes": self.attributes.borrow().0,
            "name": self.name,
            "type": self.kind.name,
            "stream": self.stream,
            "toxicity": toxicity,
        })
    }
}

impl Tamper for Toxic {
    fn valve(&self, connection: u64, way: Way) -> Option<Box<dyn Valve>> {
        let seed = self.seed.to_le_bytes().into_iter().chain(self.edition.get().to_le_bytes());
        let mut stream = (way == self.way).then(|| draws(stable_hash(seed), connection))?;
        let is_chosen = stream.chance(self.toxicity.get().into());
        is_chosen.then(|| self.kind.valve(&self.attributes.borrow(), stream))?
    }

    fn edition(&self) -> u32 {
        self.edition.get()
    }
}
