//! The config file: the array that `/populate` takes, in which toxics count too.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::input::{self, ProxyInput};
use super::{Proxies, Refusal};

const LARGEST: u64 = 16 << 20;

impl Proxies {
    /// The error names the file, the place and the cause.
    pub async fn load(&self, path: &Path) -> Result<(), String> {
        let label = path.display();
        let text = File::open(path).and_then(|file| io::read_to_string(file.take(LARGEST + 1)));
        let text = text.map_err(|error| format!("cannot read {label}: {error}"))?;
        if text.len() as u64 > LARGEST {
            return Err(format!("{label} is larger than the limit of 16 MiB"));
        }
        let json = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("{label} is not JSON: {error}"))?;
        let serde_json::Value::Array(entries) = input::tidy(json) else {
            return Err(format!("{label} must hold an array of proxies"));
        };
        for (number, entry) in (1..).zip(entries) {
            self.load_one(entry).await.map_err(|refusal| {
                format!(
                    "{label}, proxy {number}: {}",
                    refusal.message.replace("bad request body: ", "")
                )
            })?;
        }
        Ok(())
    }

    async fn load_one(&self, entry: serde_json::Value) -> Result<(), Refusal> {
        let mut proxy: ProxyInput = input::one(entry)?;
        proxy.check("")?;
        let (name, toxics) = (proxy.name.clone(), input::many(proxy.toxics.take())?);
        self.populate(vec![proxy], &mut Vec::new()).await?;
        (1..).zip(toxics).try_for_each(|(number, toxic)| {
            let added = self.with(&name, |proxy| proxy.add_toxic(toxic).map(drop));
            added.map_err(|refusal| {
                Refusal::new(400, format!("toxic {number}: {}", refusal.message))
            })
        })
    }
}
