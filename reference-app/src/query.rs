//! What a request asks for. Every parameter is optional.

use serde::Deserialize;
use tipover_proxy::http::wire;
use tipover_vocab::{Context, RouteId};

use crate::store::{CUSTOMERS, ORDERS};

/// At the index of each one's [`RouteId`].
pub const ROUTES: [&str; 2] = ["list", "detail"];
const LONGEST_PAGE: u32 = 100;

pub struct Query {
    pub context: Context,
    /// Or what is wrong with its parameters.
    pub wanted: Result<Wanted, String>,
}

#[derive(Clone)]
pub enum Wanted {
    List(List),
    Detail(Detail),
}

#[derive(Clone)]
pub struct List {
    pub customer: u32,
    /// From 1.
    pub page: u32,
    pub per_page: u32,
}

#[derive(Clone)]
pub struct Detail {
    pub order: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ListParameters {
    customer: Option<String>,
    page: Option<String>,
    per_page: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DetailParameters {
    order: Option<String>,
}

impl Query {
    pub fn of(request: &tipover_proxy::http::Request) -> Query {
        let mut context = wire::read_context(request.headers());
        let (is_detail, text) =
            (request.uri().path() == "/detail", request.uri().query().unwrap_or_default());
        let wanted = if is_detail { detail(text, context.key) } else { list(text, context.key) };
        context.route = RouteId(is_detail.into());
        context.malformed |= wanted.is_err();
        if let Ok(Wanted::Detail(detail)) = &wanted
            && !text.is_empty()
        {
            context.key = detail.order - 1;
        }
        Query { context, wanted }
    }
}

/// With no parameter, a load's key picks the customer or the order.
fn list(text: &str, key: u32) -> Result<Wanted, String> {
    let given: ListParameters =
        serde_urlencoded::from_str(text).map_err(|error| error.to_string())?;
    Ok(Wanted::List(List {
        customer: number("customer", given.customer, u32::MAX)?.unwrap_or(key % CUSTOMERS + 1),
        page: number("page", given.page, u32::MAX)?.unwrap_or(1),
        per_page: number("per_page", given.per_page, LONGEST_PAGE)?.unwrap_or(5),
    }))
}

fn detail(text: &str, key: u32) -> Result<Wanted, String> {
    let given: DetailParameters =
        serde_urlencoded::from_str(text).map_err(|error| error.to_string())?;
    Ok(Wanted::Detail(Detail {
        order: number("order", given.order, u32::MAX)?.unwrap_or(key % ORDERS + 1),
    }))
}

fn number(name: &str, text: Option<String>, most: u32) -> Result<Option<u32>, String> {
    let parse =
        |text: String| text.trim().parse().ok().filter(|number| (1..=most).contains(number));
    text.map(|text| {
        parse(text).ok_or_else(|| format!("`{name}` must be a whole number from 1 to {most}"))
    })
    .transpose()
}

impl tipover_resilience::Request for Query {
    fn context(&self) -> &Context {
        &self.context
    }

    fn context_mut(&mut self) -> &mut Context {
        &mut self.context
    }
}
