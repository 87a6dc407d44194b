//! The bytes that `docs/contributing/protocol.md` promises, and what a reader makes of bad ones.

use phasetop_ledger::message::{CountChanges, Focus, PhaseName, Site};
use phasetop_ledger::sampling::{QuestionId, SpanQuestion};
use phasetop_ledger::totals::FunctionChange;
use phasetop_ledger::{CounterId, Message, Nanos, PathId, PhaseId, WorkerId};
use phasetop_protocol::frame::{
    self, Decoder, Error, MAX_FRAME_BYTES, Packer, Request, RequestReader,
};

fn encoded(message: &Message) -> Vec<u8> {
    let mut bytes = Vec::new();
    frame::encode(message, &mut bytes);
    bytes
}

fn first(bytes: &[u8]) -> Result<Option<Message>, Error> {
    let mut decoder = Decoder::default();
    decoder.feed(bytes);
    decoder.next_message()
}

fn after_header(frames: &[u8]) -> Result<Option<Message>, Error> {
    first(&[&frame::header(), frames].concat())
}

#[test]
fn the_documented_example_has_the_documented_bytes() {
    assert_eq!(frame::header(), b"\x89PHASETOP\r\n\x1a\x01\0\0\0");
    let phase =
        PhaseName { id: PhaseId(1), name: "Lex".into(), site: Site { line: 300, column: 9 } };
    assert_eq!(encoded(&Message::Phase(phase)), b"\x0a\0\0\0\x04\x01\x03Lex\xfb\x2c\x01\x09");
}

#[test]
fn borrowed_functions_encode_as_their_messages_do() {
    let change = FunctionChange { name: "f".into(), ..Default::default() };
    let mut bytes = Vec::new();
    frame::encode_function(&change, &mut bytes);
    assert_eq!(bytes, encoded(&Message::Function(change)));
}

#[test]
fn unknown_kinds_and_trailing_bytes_are_skipped() {
    let frames = b"\x03\0\0\0\xf0ab\x04\0\0\0\x0f\x07zz";
    assert_eq!(after_header(frames), Ok(Some(Message::Tick(Nanos(7)))));
}

#[test]
fn a_probe_reads_requests_however_the_bytes_arrive_and_skips_the_rest() {
    let question = SpanQuestion { id: QuestionId(3), keeps_history: true, moments: Vec::new() };
    let focus = Focus { verbose: vec!["f".into()], keep: Vec::new() };
    let stream = stream_of(&[
        Message::Tick(Nanos(7)),
        Message::Focus(focus.clone()),
        Message::SpanQuestion(question.clone()),
        Message::Terminating(()),
    ]);
    let expected = [Request::Focus(focus), Request::SpanQuestion(question), Request::Terminating];
    for piece in [1, 7, stream.len()] {
        let (mut reader, mut requests) = (RequestReader::default(), Vec::new());
        for bytes in stream.chunks(piece) {
            reader.feed(bytes, &mut |request| requests.push(request)).unwrap();
        }
        assert_eq!(requests, expected);
        assert_eq!((reader.has_header(), reader.pending()), (true, 0));
    }
    assert!(RequestReader::default().feed(b"GET", &mut |_| {}).is_err());
}

#[test]
fn the_largest_frame_decodes() {
    let rows = vec![(PathId(1), CounterId(1), 1); (MAX_FRAME_BYTES - 7) / 3];
    let message = Message::Counts(CountChanges { worker: WorkerId(1), rows });
    let bytes = encoded(&message);
    assert_eq!(bytes.len(), 4 + MAX_FRAME_BYTES);
    assert!(after_header(&bytes) == Ok(Some(message)));
}

#[test]
fn huge_lengths_are_refused_at_once() {
    let error = after_header(b"\xff\xff\xff\x7f").unwrap_err().to_string();
    assert!(error.contains("byte 16") && error.contains("2147483647"), "{error}");
    let huge_name = b"\x0b\0\0\0\x04\x01\xfd\0\0\0\0\0\0\0\x01";
    assert!(matches!(after_header(huge_name), Err(Error::Corrupt { offset: 16, .. })));
}

#[test]
fn foreign_and_newer_streams_are_named() {
    assert_eq!(first(b"{"), Err(Error::Foreign));
    let error = first(b"\x89PHASETOP\r\n\x1a\x07\0\0\0").unwrap_err().to_string();
    assert!(error.contains("version 7") && error.contains("version 1"), "{error}");
}

/// Intervals of all sizes, up to one with a frame that is too long for a pack.
fn intervals() -> Vec<Message> {
    let line = |length| Message::warning("the same again ".repeat(length));
    let interval = |(lines, length)| [vec![line(length); lines], vec![Message::Tick(Nanos(9))]];
    [(0, 0), (3, 4), (900, 9), (1, 5000), (2, 2)].into_iter().flat_map(interval).flatten().collect()
}

fn stream_of(messages: &[Message]) -> Vec<u8> {
    frame::header().into_iter().chain(messages.iter().flat_map(encoded)).collect()
}

/// Each message, and the decoder's offset after it.
fn decoded(mut decoder: Decoder, bytes: &[u8]) -> Result<Vec<(Message, u64)>, Error> {
    decoder.feed(bytes);
    let next = || decoder.next_message().map(|next| Some((next?, decoder.offset()))).transpose();
    std::iter::from_fn(next).collect()
}

#[test]
fn packs_hold_the_same_messages_however_the_bytes_arrive() {
    let (messages, plain) = (intervals(), stream_of(&intervals()));
    for piece in [1000, 7777, plain.len()] {
        let mut packer = Packer::default();
        let packed: Vec<u8> = plain.chunks(piece).flat_map(|bytes| packer.pack(bytes)).collect();
        assert!(packed.len() < plain.len() / 2);
        let found = decoded(Decoder::default(), &packed).unwrap();
        assert!(found.iter().map(|(message, _)| message).eq(&messages));
        for (at, &(ref message, offset)) in found.iter().enumerate() {
            if matches!(message, Message::Tick(_)) {
                let rest = decoded(Decoder::resuming_at(offset), &packed[offset as usize..]);
                assert!(rest.unwrap() == found[at + 1..]);
            }
        }
    }
}

#[test]
fn a_cut_or_damaged_pack_gives_no_wrong_message() {
    let messages = &intervals()[..5];
    let packed = Packer::default().pack(&stream_of(messages));
    for at in frame::HEADER_BYTES..packed.len() {
        let cut = decoded(Decoder::default(), &packed[..at]).unwrap();
        assert_eq!(cut.len(), usize::from(at >= 22), "{at}");
    }
    // The pack's payload, after the header, a bare tick and the pack's length and kind.
    for at in 27..packed.len() {
        let mut damaged = packed.clone();
        damaged[at] ^= 0x01;
        let outcome = decoded(Decoder::default(), &damaged);
        assert!(matches!(outcome, Err(Error::Corrupt { offset: 22, .. })), "{at}");
    }
}

#[test]
fn a_pack_that_is_too_full_or_goes_on_after_a_tick_is_refused() {
    let (tick, end) = (encoded(&Message::Tick(Nanos(1))), encoded(&Message::End(())));
    for frames in [end.repeat(20_000), [tick, end.clone()].concat(), end[..4].to_vec()] {
        let payload = miniz_oxide::deflate::compress_to_vec_zlib(&frames, 6);
        let pack = [&(payload.len() as u32 + 1).to_le_bytes()[..], &[30], &payload].concat();
        assert!(matches!(after_header(&pack), Err(Error::Corrupt { offset: 16, .. })));
    }
}
