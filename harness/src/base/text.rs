//! Turns a file's bytes into text.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Reads UTF-8 as it is, and UTF-16 with a byte-order mark as UTF-8.
pub fn decoder<R: Read>(bytes: R) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// The whole text of `bytes`.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    io::read_to_string(decoder(bytes))
}

/// Replaces CRLF and CR with LF.
pub fn normalize_line_endings(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
