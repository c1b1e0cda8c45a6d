//! Keeps users' text as text in each format.

/// Text with no line ends or other control characters, which a terminal would obey.
pub fn one_line(text: &str) -> String {
    let words = text.split(char::is_control).filter(|part| !part.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// Text for one line or table cell of GitHub's Markdown.
pub fn markdown(text: &str) -> String {
    let text: Vec<char> = one_line(text).trim().chars().collect();
    let alphanumeric = |i: usize| text.get(i).is_some_and(|c| c.is_alphanumeric());
    let digits = text.iter().take_while(|c| c.is_ascii_digit()).count();
    let mut out = String::new();
    for (i, &c) in text.iter().enumerate() {
        let ends_word = text.get(i + 1).is_none_or(|&next| next == ' ');
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            // GitHub would notify the person that an @name seems to mention.
            '@' if alphanumeric(i + 1) => out.push_str("@&#8203;"),
            '_' if alphanumeric(i.wrapping_sub(1)) && alphanumeric(i + 1) => out.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => out.extend(['\\', c]),
            '-' | '+' | '=' if i == 0 && !alphanumeric(1) => out.extend(['\\', c]),
            '.' | ')' if i > 0 && i == digits && ends_word => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    out
}

/// A fenced block that nothing in `text` can close.
pub fn code_block(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// A CSV cell that a spreadsheet will not run as a formula.
pub fn spreadsheet(text: &str) -> String {
    let formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']);
    if formula { format!("'{text}") } else { text.into() }
}

/// One word of a shell command.
pub fn shell(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into()
}

/// Text for HTML or SVG, in an element or a quoted attribute.
pub fn html(text: &str) -> String {
    // XML has no way to write most control characters, or the last two code points.
    let text = text.replace(
        |c: char| c.is_control() && c != '\n' || matches!(c, '\u{fffe}' | '\u{ffff}'),
        " ",
    );
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// A relative path as a link.
pub fn url(path: &str) -> String {
    let safe = |byte: u8| byte.is_ascii_alphanumeric() || b"-._/".contains(&byte);
    path.bytes()
        .map(|byte| if safe(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}

/// Breaks text into lines of `width` characters where its spaces allow.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines
            .last_mut()
            .filter(|line| line.chars().count() + 1 + word.chars().count() <= width)
        {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.into()),
        }
    }
    lines
}
