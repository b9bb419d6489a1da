//! Takes a queue's messages over HTTP.

use std::rc::Rc;

use http::HeaderValue;
use http::header::{CONNECTION, CONTENT_TYPE};
use http_body_util::{BodyExt, Limited};
use tipover_proxy::Alarm;
use tipover_proxy::http::{Broken, Request, Response, serve, wire};
use tipover_scenarios::{RouteTable, limits};
use tipover_vocab::Context;
use tokio::net::TcpListener;
use tokio::task::spawn_local;

use crate::queue::Queue;

pub async fn take_messages(
    listener: TcpListener,
    alarm: Alarm,
    queue: Rc<Queue>,
    routes: RouteTable,
) {
    let routes = Rc::new(routes);
    serve(listener, alarm, move |request| {
        // A message that has arrived is published, even if its publisher leaves.
        let reply = spawn_local(take(queue.clone(), routes.clone(), request));
        async { reply.await.unwrap_or(Err(Broken::Reset)) }
    })
    .await;
}

async fn take(
    queue: Rc<Queue>,
    routes: Rc<RouteTable>,
    request: Request,
) -> Result<Response, Broken> {
    let (head, body) = request.into_parts();
    let context = Context {
        route: wire::select_route(&routes, &head).unwrap_or_default(),
        ..wire::read_context(&head.headers)
    };
    let Ok(body) = Limited::new(body, limits::MESSAGE_BYTES).collect().await else {
        // hyper closes a connection whose request is unread.
        let mut response = wire::json_reply(413, "{}");
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        return Ok(response);
    };
    // Copies, because a slice would keep the connection's whole buffer alive.
    let media_type =
        head.headers.get(CONTENT_TYPE).and_then(|kind| kind.as_bytes().try_into().ok());
    let payload = (body.to_bytes().to_vec().into(), media_type);
    match queue.publish(context, Some(payload)).await {
        Ok(_) => Ok(wire::json_reply(202, "{}")),
        Err(failure) => wire::failure_reply(failure),
    }
}
