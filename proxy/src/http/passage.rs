//! The way from a caller to an HTTP service, and the faults that lie on it.

use std::rc::Rc;

use http::request::Parts;
use tipover_clock::{Time, now, sleep};
use tipover_faults::{Blow, Exposure, Reply};
use tipover_vocab::Context;

use super::{Body, Broken, HostPolicy, Response, Upstream, grpc, shape, wire};
use crate::{Sight, Witness};

pub struct Passage {
    pub host_policy: HostPolicy,
    /// The faults on the link, and on the service at its end.
    pub exposures: Vec<Rc<Exposure>>,
    pub witness: Rc<dyn Witness>,
}

impl Passage {
    pub fn draw(&self, head: &Parts, context: &Context) -> Option<Box<Blow>> {
        let mut blow = None;
        self.exposures.iter().for_each(|exposure| exposure.add_to(&mut blow, context, Some(head)));
        blow
    }

    /// Spends the blow's delay. Gives the answer, if the request is to go no further.
    pub async fn approach(head: &Parts, blow: &Blow) -> Option<Result<Response, Broken>> {
        let reply = blow.on_the_way().await.err()?;
        Some(made_up(&reply, grpc::is_grpc(&head.headers)))
    }

    /// Takes the request out of `head` and `body`, sends it on, and does to the reply what the blow has left to do.
    pub async fn deliver(
        &self,
        upstream: &Upstream,
        head: &mut Parts,
        body: &mut Body,
        context: &Context,
        blow: Option<Box<Blow>>,
    ) -> Result<Response, Broken> {
        let sent = now();
        self.witness.saw(sent, Sight::Delivered(context.route.0));
        let to_grpc = blow.is_some() && grpc::is_grpc(&head.headers);
        self.host_policy.apply(&mut head.headers);
        let result = upstream.send_parts(head, body).await;
        if let Err(error) = &result {
            self.witness.saw(now(), Sight::Broke(error.to_string()));
        }
        match blow {
            Some(blow) => Box::pin(apply_to_response(result?, blow, sent, to_grpc)).await,
            None => result,
        }
    }
}

async fn apply_to_response(
    response: Response,
    blow: Box<Blow>,
    sent: Time,
    to_grpc: bool,
) -> Result<Response, Broken> {
    sleep(shape::stretched(now() - sent, blow.slowdown - 1.0)).await;
    match &blow.reply {
        Some(reply) => made_up(reply, to_grpc),
        None => Ok(response.map(|body| shape::apply(body, *blow, to_grpc))),
    }
}

fn made_up(reply: &Reply, to_grpc: bool) -> Result<Response, Broken> {
    match reply {
        Reply::Canned(canned) => Ok(wire::canned_reply(canned, to_grpc)),
        Reply::Reset => Err(Broken::Reset),
    }
}
