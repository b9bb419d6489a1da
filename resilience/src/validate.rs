use tipover_clock::Time;
use tipover_vocab::{Cause, Context, Failure, Outcome};

use crate::Gate;

/// Turns malformed requests away before they cost anything.
#[derive(Debug)]
pub struct Validate;

impl Gate for Validate {
    type Ticket = ();

    fn settles(&self) -> bool {
        false
    }

    #[inline]
    fn admit(&mut self, context: &Context, _: Time) -> Result<(), Failure> {
        match context.malformed {
            true => Err(Failure::new(Outcome::Invalid, Cause::Validation)),
            false => Ok(()),
        }
    }
}
