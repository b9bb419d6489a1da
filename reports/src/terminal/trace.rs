use tipover_vocab::human;

use super::{BOLD, DIM, Page, paint};
use crate::Trace;

const DEEPEST_INDENT: usize = 12;

pub fn render(page: &mut Page, variant: &str, trace: &Trace) {
    page.wrap("  ", BOLD, &trace.describe(variant));
    for step in &trace.steps {
        let time = paint(DIM, format!("{:>9}", format!("+{}", human::seconds(step.after))));
        let indent = "  ".repeat(usize::from(step.depth).min(DEEPEST_INDENT));
        page.wrap(
            &format!("  {time}  {indent}"),
            anstyle::Style::new(),
            &format!("{} {}", step.part, step.text),
        );
    }
    if trace.steps_left_out > 0 {
        page.wrap(
            "  ",
            DIM,
            &format!("and {}", human::count(trace.steps_left_out as usize, "more step")),
        );
    }
}
