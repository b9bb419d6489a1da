mod backpressure;
mod breaker;
mod cache;
mod permits;
mod retry;
