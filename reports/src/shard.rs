//! Work that was split over several machines, and is put together again.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tipover_vocab::human;

use crate::Document;

/// One of several equal parts: part I of N has the runs I, I + N, I + 2N and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// From 1.
    pub index: u16,
    pub count: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    #[serde(flatten)]
    pub part: Part,
    /// A hash of all the work, which tells the parts of one job from those of another.
    pub job: String,
}

impl Part {
    pub const WHOLE: Part = Part { index: 1, count: 1 };

    /// Its share of the numbers from 0 up to `total`.
    pub fn of(self, total: usize) -> Vec<usize> {
        (usize::from(self.index) - 1..total).step_by(self.count.into()).collect()
    }
}

impl FromStr for Part {
    type Err = String;

    fn from_str(text: &str) -> Result<Part, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
        let part = numbers
            .filter(|(index, count)| (1..=*count).contains(index))
            .map(|(index, count)| Part { index, count });
        part.ok_or("write it like 2/4, counting the parts from 1".to_owned())
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Document {
    /// One document with the runs of all, each of which comes with the name of its file.
    pub fn join(mut documents: Vec<(String, Document)>) -> Result<Document, String> {
        if let Some(shard) = documents.iter().find_map(|(_, document)| document.shard.clone()) {
            return join_shards(&shard, documents);
        }
        if documents.len() == 1 {
            return Ok(documents.remove(0).1);
        }
        if let Some((name, _)) = documents.iter().find(|(_, document)| document.has_findings()) {
            return Err(format!(
                "{name} is the result of a search or a comparison; render it by itself"
            ));
        }
        let interrupted = documents.iter().any(|(_, document)| document.interrupted);
        Ok(Document::new(
            documents.into_iter().flat_map(|(_, document)| document.runs).collect(),
            interrupted,
        ))
    }
}

fn join_shards(first: &Shard, documents: Vec<(String, Document)>) -> Result<Document, String> {
    let count = first.part.count;
    let mut parts: Vec<Option<(String, Document)>> = vec![None; count.into()];
    for (name, document) in documents {
        let own = document
            .shard
            .as_ref()
            .filter(|shard| shard.job == first.job && shard.part.count == count);
        let place =
            own.and_then(|shard| parts.get_mut(usize::from(shard.part.index).checked_sub(1)?));
        let foreign = || {
            format!(
                "{name} is not a part of the same job: its scenarios, flags or version of Tipover differ"
            )
        };
        match place.ok_or_else(foreign)? {
            Some((other, _)) => return Err(format!("{name} repeats the part that {other} has")),
            empty => *empty = Some((name, document)),
        }
    }
    let missing: Vec<_> = (1..=count)
        .zip(&parts)
        .filter(|(_, part)| part.is_none())
        .map(|(index, _)| Part { index, count }.to_string())
        .collect();
    if !missing.is_empty() {
        return Err(format!(
            "the job is not whole: it is missing part {}",
            human::list(missing.iter().take(20))
        ));
    }
    let mut parts: Vec<Document> =
        parts.into_iter().flatten().map(|(_, document)| document).collect();
    let runs = deal(parts.iter_mut().map(|part| std::mem::take(&mut part.runs)));
    let points = deal(
        parts.iter_mut().filter_map(|part| Some(std::mem::take(&mut part.sweep.as_mut()?.points))),
    );
    let mut whole = Document::new(runs, parts.iter().any(|part| part.interrupted));
    whole.problems = parts.iter().flat_map(|part| part.problems.clone()).collect();
    whole.stopped = parts.iter().any(|part| part.stopped);
    whole.sweep =
        parts.into_iter().find_map(|part| part.sweep).map(|sweep| crate::Sweep { points, ..sweep });
    Ok(whole.settled())
}

/// Takes one from each in turn.
fn deal<T>(hands: impl Iterator<Item = Vec<T>>) -> Vec<T> {
    let mut all: Vec<_> = hands.flat_map(|hand| hand.into_iter().enumerate()).collect();
    all.sort_by_key(|(round, _)| *round);
    all.into_iter().map(|(_, item)| item).collect()
}
