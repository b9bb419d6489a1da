//! Whatever is done to toxics that keep data, every byte arrives, in order.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tipover_clock::{Stream, stable_hash};

use crate::standing::*;

const BLOCK: usize = 1000;

/// Bytes that depend on the stream and on the block's number, and then their checksum.
fn block(stream: u64, number: u64) -> Vec<u8> {
    let words = (0..BLOCK as u64 / 8 - 1)
        .map(|word| (stream << 56 | number << 8 | word).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mut bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
    bytes.extend(stable_hash(bytes.clone()).to_le_bytes());
    bytes
}

/// Sends until told to stop, checks all that comes back, and gives the number of blocks.
fn round_trip(address: &str, seed: u64, stream: u64, stop: &AtomicBool) -> u64 {
    let socket = connect(address);
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let (mut draws, mut sent) = (Stream::new(seed, &format!("writer {stream}")), 0);
            while !stop.load(Relaxed) {
                // Some bursts are large enough to go through a pipe.
                let count = if draws.chance(0.2) { 400 } else { 1 };
                (&socket)
                    .write_all(
                        &(sent..sent + count).flat_map(|n| block(stream, n)).collect::<Vec<_>>(),
                    )
                    .unwrap();
                sent += count;
                thread::sleep(Duration::from_secs_f64(draws.uniform() * 0.02));
            }
            socket.shutdown(Shutdown::Write).unwrap();
            sent
        });
        let (mut draws, mut got, mut bytes) =
            (Stream::new(seed, &format!("reader {stream}")), 0, Vec::new());
        while (&socket).take(BLOCK as u64).read_to_end(&mut bytes).unwrap() > 0 {
            assert!(
                bytes == block(stream, got),
                "seed {seed}: block {got} of stream {stream} is wrong"
            );
            (got, bytes) = (got + 1, Vec::new());
            if draws.chance(0.0005) {
                thread::sleep(Duration::from_millis(100));
            }
        }
        assert_eq!(got, writer.join().unwrap(), "seed {seed}");
        got
    })
}

fn change_something(proxy: &Standing, draws: &mut Stream) {
    let mut below = |most: u32| (draws.uniform() * f64::from(most)) as u32;
    let (kind, stream) = (
        ["latency", "bandwidth", "slicer", "slow_close", "noop"][below(5) as usize],
        ["upstream", "downstream"][below(2) as usize],
    );
    let attributes = json!({
        "latency": below(30), "jitter": below(30), "rate": below(4) * 4000, "delay": below(2) * 20,
        "average_size": 200 + below(5000), "size_variation": below(200),
    });
    let name = format!("{kind}-{stream}-{}", below(2));
    let toxic = json!({ "name": name, "type": kind, "stream": stream, "toxicity": ([1.0, 0.5][below(2) as usize]), "attributes": attributes });
    match (below(12), proxy.ask(&format!("GET /proxies/p/toxics/{name}"), "").0) {
        (0, _) => proxy.ok("POST /reset", Value::Null),
        (_, 404) => proxy.ok("POST /proxies/p/toxics", toxic),
        (..6, _) => proxy.ok(&format!("PATCH /proxies/p/toxics/{name}"), toxic),
        _ => proxy.ok(&format!("DELETE /proxies/p/toxics/{name}"), Value::Null),
    };
}

#[test]
fn no_byte_is_lost_or_reordered_while_toxics_come_and_go() {
    for seed in 1..=3 {
        let proxy = Standing::start(&format!("-seed {seed}"));
        let (address, stop, mut draws) =
            (&proxy.to(&echo()), &AtomicBool::new(false), Stream::new(seed, "changes"));
        thread::scope(|scope| {
            let streams: Vec<_> = (0..4)
                .map(|stream| scope.spawn(move || round_trip(address, seed, stream, stop)))
                .collect();
            for _ in 0..200 {
                change_something(&proxy, &mut draws);
                thread::sleep(Duration::from_secs_f64(draws.uniform() * 0.012));
            }
            stop.store(true, Relaxed);
            proxy.ok("POST /reset", Value::Null);
            assert!(streams.into_iter().map(|stream| stream.join().unwrap()).sum::<u64>() > 400);
        });
    }
}
