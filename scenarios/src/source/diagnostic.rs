use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use tipover_vocab::{Problem, Severity, human};

use super::node::Place;
use super::typography::describe_typographic_character;
use crate::Secrets;

/// Something wrong with the input, and where.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    /// The variant in which it shows, if it does not show in the base.
    pub variant: Option<String>,
    /// The keys that lead to the setting at fault, if it is one.
    pub path: Box<[String]>,
    place: Option<Place>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Diagnostic {
        let (help, variant, path, place) = Default::default();
        Diagnostic {
            severity: Severity::Error,
            message: message.into(),
            help,
            variant,
            path,
            place,
        }
    }

    pub fn with_help(self, help: impl Into<Option<String>>) -> Diagnostic {
        Diagnostic { help: help.into(), ..self }
    }

    pub(crate) fn at(self, place: Place) -> Diagnostic {
        Diagnostic { place: Some(place), ..self }
    }

    pub(crate) fn of(problem: Problem, place: Place) -> Diagnostic {
        let Problem { severity, message, help, path } = problem;
        // A span of several lines is a table, in which comments and names may use any character.
        let value = place
            .text
            .content
            .get(place.span.clone())
            .filter(|value| severity == Severity::Error && !value.contains('\n'));
        let help = value.and_then(describe_typographic_character).or(help);
        Diagnostic { severity, message, help, variant: None, path: path.into(), place: Some(place) }
    }

    fn position(&self) -> Option<(&str, usize)> {
        self.place.as_ref().map(|place| (place.text.label.as_str(), place.span.start))
    }

    /// The secrets in the source text, which may be one that does not parse.
    fn find_secrets(&self) -> Secrets {
        let Some(Place { text, span }) = &self.place else { return Secrets::default() };
        let mut secrets = text.get_secrets().clone();
        let start = text.content[..text.content.floor_char_boundary(span.start)]
            .rfind('\n')
            .map_or(0, |index| index + 1);
        let end = text.content.floor_char_boundary(span.end).max(start);
        let end = text.content[end..].find('\n').map_or(text.content.len(), |length| end + length);
        secrets.add_source_lines(&text.content[start..end]);
        secrets
    }

    fn render(&self, renderer: &Renderer) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let secrets = self.find_secrets();
        let content = self.place.as_ref().map(|place| secrets.mask(&place.text.content));
        let mut group = Group::with_title(level.primary_title(secrets.redact(&self.message)));
        if let Some((Place { text, span }, content)) = self.place.as_ref().zip(content.as_ref()) {
            let span =
                content.floor_char_boundary(span.start)..content.ceil_char_boundary(span.end);
            let snippet = Snippet::source(content).path(&text.label);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
        }
        let variant =
            self.variant.iter().map(|name| Level::NOTE.message(format!("in the variant `{name}`")));
        let help = self
            .help
            .iter()
            .map(|help| Level::HELP.message(human::printable(&secrets.redact(help))));
        renderer.render(&[group.elements(variant.chain(help))])
    }
}

/// All that was found, each thing once.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// More errors than this are not looked for.
    pub(crate) const MOST: usize = 100;

    pub fn push(&mut self, new: Diagnostic) {
        // A warning's figures differ from variant to variant, but it is the same warning.
        let words = |found: &Diagnostic| found.message.replace(|c: char| !c.is_alphabetic(), "");
        let same = |old: &Diagnostic| {
            old.position() == new.position()
                && (old.message == new.message
                    || (old.variant != new.variant && words(old) == words(&new)))
        };
        let room = self.count(new.severity) < Diagnostics::MOST;
        if room && !self.0.iter().any(same) {
            self.0.push(new);
        }
    }

    pub fn append(&mut self, more: Diagnostics) {
        more.0.into_iter().for_each(|found| self.push(found));
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter()
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.iter().filter(|found| found.severity == severity).count()
    }

    /// `value`, unless there are errors. Warnings are then left out, to keep the errors in view.
    pub fn or<T>(mut self, value: T) -> Result<T, Diagnostics> {
        self.0.retain(|found| found.severity == Severity::Error);
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }

    /// The messages and their advice on one line, for where there is no source to show.
    pub fn plainly(&self) -> String {
        let texts = self.iter().flat_map(|found| {
            let secrets = found.find_secrets();
            [&found.message].into_iter().chain(&found.help).map(move |text| secrets.redact(text))
        });
        texts.collect::<Vec<_>>().join("; ")
    }

    /// With ANSI colours.
    pub fn styled(&self) -> String {
        self.render(Renderer::styled())
    }

    fn render(&self, renderer: Renderer) -> String {
        let renderer = renderer.term_width(100);
        let mut sorted: Vec<&Diagnostic> = self.iter().collect();
        sorted.sort_by_key(|found| found.position());
        sorted.iter().map(|found| found.render(&renderer)).collect::<Vec<_>>().join("\n\n")
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(one: Diagnostic) -> Diagnostics {
        Diagnostics(vec![one])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Renderer::plain()))
    }
}

impl std::error::Error for Diagnostics {}
