//! Each variant of each file in `scenarios` is a test case of its own.

fn main() -> std::process::ExitCode {
    tipover_harness::Test::folder("scenarios", |test| test.seeds(1, 5))
}
