use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use tipover_vocab::human;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const UNSURE: Style = AnsiColor::Yellow.on_default();

pub(crate) const WIDTH: usize = 100;

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", human::printable(&text.to_string()))
}

/// Text being laid out for a terminal.
#[derive(Default)]
pub struct Page(String);

impl Page {
    /// A line that is already painted and fits.
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.0 += line.as_ref().trim_end();
        self.0.push('\n');
    }

    pub fn blank(&mut self) {
        self.line("");
    }

    /// Wraps `text`, which may be a user's, after a `lead` whose width later lines are indented by.
    pub fn wrap(&mut self, lead: &str, style: Style, text: &str) {
        let indent = " ".repeat(textwrap::core::display_width(lead));
        let options = textwrap::Options::new(WIDTH.saturating_sub(indent.len()).max(20))
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for (number, line) in textwrap::wrap(&human::printable(text), options).iter().enumerate() {
            self.line(format!(
                "{}{}",
                if number == 0 { lead } else { &indent },
                paint(style, line)
            ));
        }
    }

    pub fn say(&mut self, indent: usize, text: &str) {
        self.wrap(&" ".repeat(indent), Style::new(), text);
    }

    /// A shell command, continued with backslashes so that it can still be pasted.
    pub fn command(&mut self, lead: &str, command: &str) {
        let indent = textwrap::core::display_width(lead);
        let mut line = lead.to_owned();
        let (mut quote, mut is_escaped) = (None, false);
        let words = command.split_inclusive(|c| {
            match (quote, c) {
                _ if is_escaped => is_escaped = false,
                (None | Some('"'), '\\') => is_escaped = true,
                (None, '\'' | '"') => quote = Some(c),
                (Some(open), _) if open == c => quote = None,
                _ => return c == ' ' && quote.is_none(),
            }
            false
        });
        for word in words.map(human::printable) {
            let width = textwrap::core::display_width(&line);
            if width > indent && width + word.len() + 1 > WIDTH {
                self.line(line + "\\");
                line = " ".repeat(indent);
            }
            line += &word;
        }
        self.line(line);
    }

    pub fn into_text(self) -> String {
        self.0
    }
}

/// Pads or cuts a name to a width.
pub(crate) fn fit(name: &str, width: usize) -> String {
    let measure = textwrap::core::display_width;
    let mut name = human::printable(name);
    if measure(&name) > width {
        while measure(&name) >= width && name.pop().is_some() {}
        name.push('…');
    }
    let padding = " ".repeat(width.saturating_sub(measure(&name)));
    name + &padding
}
