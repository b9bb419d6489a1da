//! How much one scenario may ask for.

pub const FILE_BYTES: u64 = 2 << 20;
/// Files or variants in one `extends` chain.
pub const EXTENDS_DEPTH: usize = 32;
pub const VARIANTS: usize = 10_000;
/// Loads, services, links and faults together.
pub const PARTS: usize = 5_000;
pub const ROUTES: usize = 1_000;
pub const CALLERS: u32 = 50_000;
/// Arrivals at services in one run.
pub const HOPS: f64 = 1e9;
/// Requests that are open at once, counting each service that they are in.
pub const OPEN_REQUESTS: usize = 1_000_000;
pub const HOPS_IN_AN_INSTANT: u64 = 5_000_000;
/// Parts times seconds, with a load counting as ten parts. This bounds a recording's memory.
pub const PART_SECONDS: f64 = 6e6;
pub const REPLY_FILE_BYTES: u64 = 64 << 20;
/// The longest body that `ok_if` and `degraded_if` will read, and how much they hold in all.
pub const CHECKED_BODY_BYTES: usize = 4 << 20;
pub const CHECKED_BYTES_IN_ALL: usize = 512 << 20;
/// The entries of warm caches that a flush of less than all must decide on, one by one.
pub const PARTLY_FLUSHED: f64 = 5e6;
pub const ACTIONS: usize = 500;
pub const REPLICAS: u32 = 10_000;
/// In one queue, dead ones included.
pub const MESSAGES: usize = 1_000_000;
/// Live: the longest message, and how much one queue holds in all.
pub const MESSAGE_BYTES: usize = 1 << 20;
pub const MESSAGE_BYTES_IN_ALL: usize = 512 << 20;
