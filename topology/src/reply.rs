//! Carries one answer from a callee's task to its caller, who may have left.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use crate::Answer;

#[derive(Default)]
struct Slot {
    answer: Cell<Option<Answer>>,
    caller: Cell<Option<Waker>>,
    /// A sender that wants to hear when the caller leaves.
    sender: Cell<Option<Waker>>,
}

pub struct Sender(Rc<Slot>);

pub struct Awaited(Rc<Slot>);

#[inline]
pub fn channel() -> (Sender, Awaited) {
    let slot = Rc::<Slot>::default();
    (Sender(slot.clone()), Awaited(slot))
}

impl Sender {
    pub fn has_left(&self) -> bool {
        Rc::strong_count(&self.0) == 1
    }

    /// Waits until the caller has left.
    pub fn left(&self) -> impl Future<Output = ()> {
        std::future::poll_fn(|cx| {
            self.0.sender.set(Some(cx.waker().clone()));
            if self.has_left() { Poll::Ready(()) } else { Poll::Pending }
        })
    }

    #[inline]
    pub fn send(self, answer: Answer) {
        self.0.sender.take();
        self.0.answer.set(Some(answer));
        if let Some(caller) = self.0.caller.take() {
            caller.wake();
        }
    }
}

impl Future for Awaited {
    type Output = Answer;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Answer> {
        let answer = self.0.answer.take();
        if answer.is_none() {
            self.0.caller.set(Some(cx.waker().clone()));
        }
        answer.map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Awaited {
    #[inline]
    fn drop(&mut self) {
        self.0.caller.take();
        if let Some(sender) = self.0.sender.take() {
            sender.wake();
        }
    }
}
