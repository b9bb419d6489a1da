//! A service may reserve capacity in `poll_ready`, as tower's `ConcurrencyLimit` does. Only that
//! instance can use it, and a clone starts with none.

/// Frees what `service` has reserved, for a request that will not reach it.
pub(crate) fn release_readiness<S: Clone>(service: &mut S) {
    *service = service.clone();
}

/// Moves out the instance that is ready, for a request that reaches it later.
pub(crate) fn take_ready_service<S: Clone>(service: &mut S) -> S {
    let clone = service.clone();
    std::mem::replace(service, clone)
}
