use anstyle::Style;
use textwrap::core::display_width;

use super::page::{WIDTH, fit};
use super::{BAD, BOLD, DIM, GOOD, Page, UNSURE, paint};
use crate::outline::{Block, Cell, Tone};

pub fn style_of(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Quiet => DIM,
        Tone::Good => GOOD,
        Tone::Unsure => UNSURE,
        Tone::Bad => BAD,
    }
}

pub fn render(page: &mut Page, blocks: &[Block]) {
    for block in blocks {
        match block {
            Block::Heading(text) => page.wrap("", BOLD, text),
            Block::Paragraph(text) => page.say(2, text),
            Block::Table(rows) => table(page, rows),
            Block::Drawing(lines) => {
                lines.iter().for_each(|line| page.line(format!("  {}", painted(line))))
            }
            Block::Code(code) => code.lines().for_each(|line| {
                page.line(format!(
                    "  {}",
                    paint(if line.starts_with('#') { DIM } else { Style::new() }, line)
                ))
            }),
        }
        if !matches!(block, Block::Heading(_)) {
            page.blank();
        }
    }
}

fn painted(line: &[Cell]) -> String {
    let spans = line.chunk_by(|a, b| a.tone == b.tone);
    spans
        .map(|span| {
            paint(style_of(span[0].tone), span.iter().map(|cell| &*cell.text).collect::<String>())
        })
        .collect()
}

/// The widest columns give way until it fits, and their cells wrap.
fn table(page: &mut Page, rows: &[Vec<Cell>]) {
    let widest = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| display_width(&cell.text).min(WIDTH))
            .max()
    };
    let mut widths: Vec<usize> = (0..).map_while(widest).collect();
    while widths.iter().map(|width| width + 2).sum::<usize>() > WIDTH
        && let Some(width) = widths.iter_mut().max().filter(|width| **width > 1)
    {
        *width -= 1;
    }
    for row in rows {
        let wrapped: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| textwrap::wrap(&cell.text, (*width).max(1)))
            .collect();
        for line in 0..wrapped.iter().map(Vec::len).max().unwrap_or(0) {
            let piece = |column: usize| {
                let text = fit(wrapped[column].get(line).map_or("", |text| text), widths[column]);
                let words = text.trim_end();
                let painted = if words.is_empty() {
                    String::new()
                } else {
                    paint(style_of(row[column].tone), words)
                };
                format!("  {painted}{}", &text[words.len()..])
            };
            page.line((0..row.len()).map(piece).collect::<String>());
        }
    }
}
