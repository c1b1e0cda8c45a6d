//! Reads gzip files of several members, with the zero padding that tapes and block devices add.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

pub struct PaddedGzipDecoder<R> {
    /// The current member. `None` after the last one.
    member: Option<GzDecoder<R>>,
}

/// Skips zero bytes, and returns whether any other byte follows.
fn skip_padding(source: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let buffer = source.fill_buf()?;
        match buffer.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!buffer.is_empty()),
            zero_count => source.consume(zero_count),
        }
    }
}

impl<R: BufRead> PaddedGzipDecoder<R> {
    pub fn new(source: R) -> Self {
        Self { member: Some(GzDecoder::new(source)) }
    }
}

impl<R: BufRead> Read for PaddedGzipDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let has_next_member = skip_padding(member.get_mut())?;
            self.member = self
                .member
                .take()
                .filter(|_| has_next_member)
                .map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}
