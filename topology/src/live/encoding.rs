//! Undoes a response's `Content-Encoding`.

use std::io::{self, Read};

use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;

/// Each decoder has buffers of its own, and no real response is encoded more often.
const MAX_ENCODING_COUNT: usize = 4;

/// Appends at most `max_length` decoded bytes to `output`, also those that precede an error.
pub fn decode_body(
    headers: &HeaderMap,
    body: &[u8],
    max_length: usize,
    output: &mut Vec<u8>,
) -> io::Result<()> {
    let values = headers
        .get_all(CONTENT_ENCODING)
        .into_iter()
        .map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase());
    let list = values.collect::<Vec<_>>().join(",");
    let mut reader: Box<dyn Read> = Box::new(body);
    // The response to HEAD names the encoding of a body that it does not have.
    for (index, encoding) in
        list.rsplit(',').map(str::trim).filter(|_| !body.is_empty()).enumerate()
    {
        reader = match encoding {
            _ if index == MAX_ENCODING_COUNT => {
                return Err(io::Error::other(format!(
                    "it has over {MAX_ENCODING_COUNT} encodings"
                )));
            }
            "" | "identity" => reader,
            "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(reader)),
            "deflate" => Box::new(ZlibDecoder::new(reader)),
            "br" => Box::new(brotli_decompressor::Decompressor::new(reader, 4096)),
            "zstd" => Box::new(zstd::Decoder::new(reader)?),
            _ => {
                return Err(io::Error::other(format!(
                    "`{encoding}` is not gzip, deflate, br or zstd"
                )));
            }
        };
    }
    reader.take(max_length as u64).read_to_end(output).map(drop)
}
