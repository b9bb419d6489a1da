mod store;

use std::pin::Pin;
use std::task::{self, Poll, ready};

use pin_project_lite::pin_project;
use tipover_clock::now;
use tipover_vocab::Context;
use tower::Service;

pub use store::{Cache, CacheSettings, Kept};
use store::{Landing, Lookup};

use crate::readiness::release_readiness;
use crate::{Error, Event, Observer, Reply, Request, Shared};

/// A service behind a [`Cache`]. A reply that cannot be [kept](Reply::keep) passes through uncached.
#[derive(Clone, Debug)]
pub struct Cached<S, O> {
    pub(crate) inner: S,
    pub(crate) cache: Option<(Shared<Cache>, O)>,
}

impl<S: Service<R, Response: Reply, Error: Error> + Clone, O: Observer, R: Request> Service<R>
    for Cached<S, O>
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = CachedFuture<S, O, R>;

    #[inline]
    fn poll_ready(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    #[inline(always)]
    fn call(&mut self, request: R) -> Self::Future {
        let Some((cache, observer)) = self.cache.clone() else {
            return CachedFuture { lookup: None, call: Some(self.inner.call(request)) };
        };
        let context = *request.context();
        let lookup = cache
            .lock()
            .look_up(context.key, now(), |kept| S::Response::revive(kept, false).is_some());
        let (hit, follows) =
            (matches!(lookup, Lookup::Hit(_)), matches!(lookup, Lookup::Follow(_)));
        observer.observe(&context, Event::LookedUp { hit, follows });
        let mut guard = Box::new(LookupGuard {
            cache,
            observer,
            context,
            lookup: Some(lookup),
            own_call: None,
        });
        if !hit && !follows {
            return CachedFuture { lookup: Some(guard), call: Some(self.inner.call(request)) };
        }
        release_readiness(&mut self.inner);
        guard.own_call = Some((self.inner.clone(), request));
        CachedFuture { lookup: Some(guard), call: None }
    }
}

/// One request's lookup. Dropping it during a miss lets the coalesced requests make their own calls.
struct LookupGuard<S, O, R> {
    cache: Shared<Cache>,
    observer: O,
    context: Context,
    lookup: Option<Lookup>,
    /// For a request that turns out to get nothing from the cache.
    own_call: Option<(S, R)>,
}

impl<S, O, R> LookupGuard<S, O, R> {
    fn complete_miss(&mut self, landing: impl FnOnce() -> Landing) {
        if let Some(Lookup::Miss) = self.lookup.take() {
            self.cache.lock().land(self.context.key, landing(), now());
        }
    }

    /// The reply of a hit or of the call that this request follows, if there is one to share.
    fn poll_shared_reply<T: Reply, E: Error>(
        &mut self,
        cx: &mut task::Context<'_>,
    ) -> Poll<Option<Result<T, E>>> {
        let landing = match &mut self.lookup {
            Some(Lookup::Hit(kept)) => Ok(Some((kept.take(), false))),
            Some(Lookup::Follow(leader)) => ready!(Pin::new(leader).poll(cx)).unwrap_or(Ok(None)),
            Some(Lookup::Miss) | None => Ok(None),
        };
        self.lookup = None;
        let reply =
            landing.map(|shared| shared.and_then(|(kept, degraded)| T::revive(&kept, degraded)));
        Poll::Ready(reply.map_err(E::from).transpose())
    }
}

impl<S, O, R> Drop for LookupGuard<S, O, R> {
    fn drop(&mut self) {
        self.complete_miss(|| Ok(None));
    }
}

pin_project! {
    pub struct CachedFuture<S: Service<R>, O, R> {
        #[pin]
        call: Option<S::Future>,
        lookup: Option<Box<LookupGuard<S, O, R>>>,
    }
}

impl<S: Service<R, Response: Reply, Error: Error>, O: Observer, R> Future
    for CachedFuture<S, O, R>
{
    type Output = Result<S::Response, S::Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let output = loop {
            if let Some(call) = this.call.as_mut().as_pin_mut() {
                break ready!(call.poll(cx));
            }
            let guard = this.lookup.as_mut().expect("with no cache there is a call");
            if let Some(output) = ready!(guard.poll_shared_reply(cx)) {
                break output;
            }
            let (inner, _) =
                guard.own_call.as_mut().expect("a hit or a follower keeps its request");
            ready!(inner.poll_ready(cx))?;
            this.call.set(guard.own_call.take().map(|(mut inner, request)| inner.call(request)));
        };
        let Some(guard) = this.lookup else { return Poll::Ready(output) };
        guard.complete_miss(|| {
            let reply = output.as_ref().map_err(Error::failure)?;
            Ok(reply.keep().map(|kept| (kept, reply.is_degraded())))
        });
        Poll::Ready(output.or_else(|error| {
            let stale = guard.cache.lock().stale(guard.context.key, now());
            let reply = stale.and_then(|kept| S::Response::revive(&kept, true)).ok_or(error)?;
            guard.observer.observe(&guard.context, Event::FellBack);
            Ok(reply)
        }))
    }
}
