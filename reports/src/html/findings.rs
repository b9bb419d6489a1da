use maud::{Html, html};

use super::{class_of, prose};
use crate::outline::{Block, Cell};
use crate::{Document, Sweep};

/// The outline, with a chart or a table in place of each picture made of characters.
pub fn render(document: &Document, has_loop: bool) -> Html {
    let blocks = document.outline();
    let first_drawing = blocks.iter().position(|block| matches!(block, Block::Drawing(_)));
    html! {
        @for (index, block) in blocks.iter().enumerate() {
            @match block {
                Block::Heading(text) => h2 { (text) },
                Block::Paragraph(text) => p.story { (prose(text)) },
                Block::Code(code) => pre tabindex="0" { (code) },
                Block::Table(rows) => (table(rows)),
                Block::Drawing(_) => @if Some(index) == first_drawing {
                    @if has_loop { div #loop {} }
                    @if let Some(sweep) = &document.sweep { (map(sweep)) }
                },
            }
        }
    }
}

fn table(rows: &[Vec<Cell>]) -> Html {
    html! {
        div.wide tabindex="0" { table {
            tr { @for cell in rows.first().into_iter().flatten() { th { (cell.text) } } }
            @for row in rows.iter().skip(1) { tr { @for cell in row { td class=(class_of(cell.tone)) { (prose(&cell.text)) } } } }
        } }
    }
}

fn map(sweep: &Sweep) -> Html {
    let [across, down] = &sweep.axes[..] else { return html! {} };
    let (columns, cell) = (sweep.values(0), sweep.cells());
    html! {
        p.quiet { "Upward: " code { (down.path) } ". Across: " code { (across.path) } "." }
        div.wide tabindex="0" { table.map {
            @for y in sweep.values(1).into_iter().rev() {
                tr {
                    th scope="row" { (down.unit.show(y)) }
                    @for cell in columns.iter().map(|&x| cell(x, y)) { td class=(class_of(cell.tone)) { (cell.text.trim()) } }
                }
            }
            tr { th {} @for x in &columns { th scope="col" { (across.unit.show(*x)) } } }
        } }
    }
}
