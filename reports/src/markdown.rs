use tipover_vocab::human;

use crate::outline::Block;
use crate::summary::{self, Variant};
use crate::{Document, Entry, Run, Status};

/// A summary for a pull request or a CI job.
pub fn markdown(document: &Document) -> String {
    let mut lines = vec![
        "# Tipover".to_owned(),
        String::new(),
        format!("**{}**", prose(&summary::conclusion(document))),
    ];
    document.outline().iter().for_each(|each| block(&mut lines, each));
    for variants in summary::scenarios(document).into_iter().filter(|_| !document.has_findings()) {
        let first = &variants[0].0[0];
        let mut paragraph = |text: String| lines.extend([String::new(), text]);
        paragraph(format!("## {}", text(&first.scenario)));
        first.description.iter().for_each(|description| paragraph(text(description)));
        if !first.story.is_empty() {
            paragraph(format!(
                "**In {}:** {}",
                text(&first.variant),
                prose(&first.story.join(" "))
            ));
        }
        paragraph(
            "| | Variant | Verdict | Impact | Goodput \\[fault\\] | Recovery | Expected |"
                .to_owned(),
        );
        lines.push("|---|---|---|---|---|---|---|".to_owned());
        lines.extend(variants.iter().map(|variant| row(*variant)));
        if let Some(legend) = summary::describe_columns(&variants) {
            lines.extend([String::new(), legend]);
        }
        if variants[0].status() == Status::Passed && !first.failed_responses.is_empty() {
            lines.push(String::new());
            list_failed_responses(&mut lines, first);
        }
        lines.extend((!first.journal.is_empty()).then(String::new));
        for Entry { at, who, did, note } in &first.journal {
            let note = note.as_ref().map(|note| format!(": {}", text(note))).unwrap_or_default();
            lines.push(format!("- {} **{}** {}{note}", human::clock(*at), text(who), prose(did)));
        }
        for variant in variants.iter().filter(|variant| variant.status() != Status::Passed) {
            trouble(&mut lines, *variant);
        }
    }
    lines.join("\n") + "\n"
}

fn block(lines: &mut Vec<String>, block: &Block) {
    lines.push(String::new());
    match block {
        Block::Heading(heading) => lines.push(format!("## {}", text(heading))),
        Block::Paragraph(sentences) => lines.push(prose(sentences)),
        Block::Drawing(drawing) => {
            fenced(
                lines,
                "text",
                drawing.iter().map(|line| line.iter().map(|cell| &*cell.text).collect()).collect(),
            );
        }
        Block::Code(code) => fenced(lines, "toml", code.lines().map(str::to_owned).collect()),
        Block::Table(rows) => {
            for (index, row) in rows.iter().enumerate() {
                lines.push(
                    row.iter()
                        .map(|cell| {
                            format!(
                                "| {} ",
                                prose(&cell.text).replace("\\|", "|").replace('|', "\\|")
                            )
                        })
                        .collect::<String>()
                        + "|",
                );
                lines.extend((index == 0).then(|| "|---".repeat(row.len()) + "|"));
            }
        }
    }
}

fn fenced(lines: &mut Vec<String>, language: &str, content: Vec<String>) {
    let fence = "`"
        .repeat(3 + content.iter().map(|line| line.matches("``").count() * 2).max().unwrap_or(0));
    lines.push(format!("{fence}{language}"));
    lines.extend(content.iter().map(|line| human::printable(line).trim_end().to_owned()));
    lines.push(fence);
}

fn row(variant: Variant<'_>) -> String {
    let run = variant.shown();
    let mark = match variant.status() {
        Status::Passed => "✓",
        Status::Unproven => "?",
        Status::Failed => "✗",
    };
    let verdict = variant.disagreement().unwrap_or_else(|| run.verdict.to_string());
    let [before, during, after] = summary::sparkline(run, 30);
    let during = if during.is_empty() { during } else { format!("[{during}]") };
    let (name, recovery, score) = (text(&run.variant), variant.recovery(), variant.score());
    let impact = variant.format_impact().replace('<', "\\<");
    format!(
        "| {mark} | {name} | {verdict} | {impact} | `{before}{during}{after}` | {recovery} | {score} |"
    )
}

fn trouble(lines: &mut Vec<String>, variant: Variant<'_>) {
    let run = variant.shown();
    lines.extend([
        String::new(),
        format!("### {}, seed {}", text(&run.variant), run.seed),
        String::new(),
    ]);
    lines.extend(
        run.problems.iter().chain(&run.remarks).map(|problem| format!("- {}", prose(problem))),
    );
    for failed in run.failures() {
        let (name, wanted, measured) =
            (text(&failed.get_label()), code(&failed.that), text(&failed.measured));
        lines.push(format!("- {name}: wanted {wanted}, measured **{measured}**"));
    }
    lines.push(format!("- The verdict is {}. {}", run.verdict, prose(&run.evidence)));
    list_failed_responses(lines, run);
    lines.push(format!("- Repeat it: {}", code(&run.repeat)));
}

fn list_failed_responses(lines: &mut Vec<String>, run: &Run) {
    for (load, statuses) in summary::describe_failed_responses(run) {
        lines.push(format!(
            "- In {}, {} failed with {}",
            text(&run.variant),
            code(load),
            code(&statuses)
        ));
    }
}

pub(crate) fn text(raw: &str) -> String {
    escape(raw.trim(), true)
}

/// Escapes all that could start markup, a link or, at the start of a line, a list.
fn escape(raw: &str, mut at_start: bool) -> String {
    let mut escaped = String::new();
    for c in human::printable(raw).chars() {
        if "\\`*_[]<>&|~#!@$".contains(c)
            || (c == '/' && escaped.ends_with(':'))
            || (at_start && "-+=.)".contains(c))
        {
            escaped.push('\\');
        }
        at_start &= c.is_ascii_digit();
        escaped.push(c);
    }
    escaped
}

/// Our own sentences, in which names stand between backticks.
pub(crate) fn prose(sentences: &str) -> String {
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 => escape(piece, index == 0),
        _ => code(piece),
    };
    sentences.split('`').enumerate().map(piece).collect()
}

pub(crate) fn code(raw: &str) -> String {
    let raw = human::printable(raw);
    let fence = "`".repeat(raw.matches('`').count() + 1);
    if fence.len() > 1 { format!("{fence} {raw} {fence}") } else { format!("`{raw}`") }
}
