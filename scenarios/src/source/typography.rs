//! Names the characters that word processors and chat tools put in place of plain ones.

/// The help for an error in `text`, if `text` has such a character.
pub fn describe_typographic_character(text: &str) -> Option<String> {
    text.chars().find_map(|character| match character {
        '“' | '”' | '„' | '‘' | '’' | '‚' | '«' | '»' => {
            Some(format!("the cause is the smart quote {character}: replace smart quotes with straight ones, \" or '"))
        }
        '\u{a0}' | '\u{202f}' => Some("the cause is a no-break space: replace it with a plain space".to_owned()),
        _ => None,
    })
}
