use std::collections::VecDeque;
use std::rc::Rc;

use bytes::Bytes;
use tipover_clock::Time;

use super::{Head, Move, Tamper, Valve, Waiting};

/// The most pieces between two valves, where one may cut a chunk into thousands.
const DEPTH: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Data(Bytes),
    End(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// This way has no more to send. The other goes on.
    Finished,
    /// The whole connection is closed.
    Closed,
    Reset,
}

/// The valves on one stream, in order, and the bytes that wait at each.
#[derive(Default)]
pub struct Chain {
    stages: Vec<Stage>,
    /// What is past every valve.
    ready: Line,
}

struct Stage {
    tamper: Rc<dyn Tamper>,
    edition: u32,
    /// There is none if the fault spares this stream.
    valve: Option<Box<dyn Valve>>,
    line: Line,
    passed: u64,
    is_touched: bool,
    /// It stopped only because the next line was full.
    is_blocked: bool,
    has_finished: bool,
}

#[derive(Default)]
struct Line {
    pieces: VecDeque<(Piece, Time)>,
    bytes: usize,
}

impl Line {
    fn push(&mut self, piece: Piece, arrived: Time) {
        if let Piece::Data(data) = &piece {
            self.bytes += data.len();
        }
        self.pieces.push_back((piece, arrived));
    }

    fn take(&mut self, most: usize) -> Option<Piece> {
        let piece = match self.pieces.front_mut()? {
            (Piece::Data(data), _) if data.len() > most => Piece::Data(data.split_to(most)),
            _ => self.pieces.pop_front()?.0,
        };
        if let Piece::Data(data) = &piece {
            self.bytes -= data.len();
        }
        if self.pieces.is_empty() {
            self.pieces.shrink_to(4);
        }
        Some(piece)
    }

    fn memory(&self) -> usize {
        self.bytes + self.pieces.len() * size_of::<(Piece, Time)>()
    }
}

impl Stage {
    fn step(
        &mut self,
        now: Time,
        touched: &mut impl FnMut(&Rc<dyn Tamper>),
    ) -> Result<Piece, Time> {
        loop {
            let (head, arrived) = match self.line.pieces.front() {
                None => (Head::Nothing, now),
                Some((Piece::Data(data), arrived)) => (Head::Data(data.len()), *arrived),
                Some((Piece::End(_), arrived)) => (Head::End, *arrived),
            };
            let decision = match &mut self.valve {
                _ if self.has_finished => Move::Discard,
                None => Move::PASS,
                Some(valve) => {
                    if matches!(head, Head::Data(_))
                        && !std::mem::replace(&mut self.is_touched, true)
                    {
                        touched(&self.tamper);
                    }
                    valve.decide(Waiting { head, arrived, passed: self.passed, now })
                }
            };
            match decision {
                Move::Wait(until) => return Err(until),
                Move::Discard => _ = self.line.take(usize::MAX).ok_or(Time::NEVER)?,
                Move::Pass(most) => {
                    let piece = self.line.take(most).ok_or(Time::NEVER)?;
                    if let Piece::Data(data) = &piece {
                        self.passed += data.len() as u64;
                    }
                    return Ok(piece);
                }
                Move::Finish(ending) => {
                    self.has_finished = true;
                    return Ok(Piece::End(ending));
                }
            }
        }
    }
}

impl Chain {
    /// Makes these the faults on it. New ones go last, and what a lifted one held moves on.
    /// `valve_of` is given a fault's place in the list.
    pub fn refit(
        &mut self,
        tampers: &[Rc<dyn Tamper>],
        mut valve_of: impl FnMut(usize) -> Option<Box<dyn Valve>>,
    ) {
        let is_lifted = |stage: &Stage| !tampers.iter().any(|each| Rc::ptr_eq(each, &stage.tamper));
        while let Some(index) = self.stages.iter().rposition(is_lifted) {
            let held = self.stages.remove(index).line.pieces;
            let next = self.line_at(index);
            held.into_iter().for_each(|(piece, arrived)| next.push(piece, arrived));
        }
        for (index, tamper) in tampers.iter().enumerate() {
            match self.stages.iter_mut().find(|stage| Rc::ptr_eq(tamper, &stage.tamper)) {
                Some(stage) if stage.edition == tamper.edition() => {}
                Some(stage) => (stage.edition, stage.valve) = (tamper.edition(), valve_of(index)),
                None => self.stages.push(Stage {
                    tamper: tamper.clone(),
                    edition: tamper.edition(),
                    valve: valve_of(index),
                    line: Line::default(),
                    passed: 0,
                    is_touched: false,
                    is_blocked: false,
                    has_finished: false,
                }),
            }
        }
    }

    fn line_at(&mut self, index: usize) -> &mut Line {
        self.stages.get_mut(index).map_or(&mut self.ready, |stage| &mut stage.line)
    }

    pub fn push(&mut self, piece: Piece, now: Time) {
        self.line_at(0).push(piece, now);
    }

    /// The next piece that is through, or else when to ask again. `touched` hears of each fault
    /// that bytes reach for the first time.
    pub fn pull(
        &mut self,
        now: Time,
        mut touched: impl FnMut(&Rc<dyn Tamper>),
    ) -> Result<Piece, Time> {
        if let Some(piece) = self.ready.take(usize::MAX) {
            return Ok(piece);
        }
        loop {
            let mut wake = Time::NEVER;
            for index in 1..self.stages.len() {
                let [stage, next] = &mut self.stages[index - 1..=index] else { continue };
                stage.is_blocked = true;
                while stage.is_blocked && next.line.pieces.len() < DEPTH {
                    match stage.step(now, &mut touched) {
                        Ok(piece) => next.line.push(piece, now),
                        Err(until) => (wake, stage.is_blocked) = (wake.min(until), false),
                    }
                }
            }
            let result = self.stages.last_mut().ok_or(wake)?.step(now, &mut touched);
            let can_go_on =
                |pair: &[Stage]| pair[0].is_blocked && pair[1].line.pieces.len() < DEPTH;
            if result.is_ok() || !self.stages.windows(2).any(can_go_on) {
                return result.map_err(|until| until.min(wake));
            }
        }
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        self.stages.iter().map(|stage| stage.line.memory()).sum::<usize>() + self.ready.memory()
    }

    /// Whether bytes would go straight through.
    pub fn is_clear(&self) -> bool {
        self.stages.iter().all(|stage| stage.valve.is_none()) && self.memory() == 0
    }

    pub fn overlaps(&self) -> bool {
        self.stages.iter().flat_map(|stage| &stage.valve).any(|valve| valve.overlaps())
    }
}
