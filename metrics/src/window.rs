use std::fmt;
use std::ops::Range;

use tipover_clock::Time;
use tipover_vocab::Period;

/// A window as a condition names it.
#[derive(Clone, Debug, PartialEq)]
pub enum WindowName {
    Whole,
    Before,
    During,
    After,
    End,
    /// The spans in which this fault is active.
    Fault(String),
    Between(Period, Period),
}

impl WindowName {
    /// The windows that every run has, split by its faults.
    pub const PHASES: [WindowName; 4] =
        [WindowName::Before, WindowName::During, WindowName::After, WindowName::End];
}

impl fmt::Display for WindowName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            WindowName::Whole => f.write_str("the whole run"),
            WindowName::Before => f.write_str("before"),
            WindowName::During => f.write_str("during"),
            WindowName::After => f.write_str("after"),
            WindowName::End => f.write_str("end"),
            WindowName::Fault(name) => f.write_str(name),
            WindowName::Between(from, to) => write!(f, "{from}..{to}"),
        }
    }
}

/// Half-open spans of time that do not overlap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Window {
    spans: Vec<Range<Time>>,
    /// Whether requests that were open when the first fault began are left out.
    pub(crate) excludes_overlapping: bool,
}

impl Window {
    /// The time before the first fault, with only the requests that also ended in that time.
    pub fn before_fault(span: Range<Time>) -> Window {
        Window { excludes_overlapping: true, ..span.into() }
    }

    pub fn spans(&self) -> &[Range<Time>] {
        &self.spans
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn seconds(&self) -> f64 {
        self.spans.iter().map(|span| (span.end - span.start).as_secs_f64()).sum()
    }
}

impl FromIterator<Range<Time>> for Window {
    fn from_iter<I: IntoIterator<Item = Range<Time>>>(spans: I) -> Window {
        let spans = spans.into_iter().filter(|span| !span.is_empty()).collect();
        Window { spans, excludes_overlapping: false }
    }
}

impl From<Range<Time>> for Window {
    fn from(span: Range<Time>) -> Window {
        [span].into_iter().collect()
    }
}
