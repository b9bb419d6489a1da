//! The order database. Its indexed reads take microseconds, so they run on the server's thread.

use std::io;
use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior};
use serde_json::{Value, json};

use crate::error::AppError;
use crate::query::{Detail, List};

/// How many `schema.sql` seeds.
pub const CUSTOMERS: u32 = 1000;
pub const ORDERS: u32 = 12_000;
/// "TIPO", and the format's number, as `schema.sql` writes them.
const MARK: (i64, i64) = (0x5449_504f, 1);

pub struct Store {
    connection: Connection,
    best_sellers: Vec<String>,
}

impl Store {
    /// Creates and seeds the database if it is empty. It never touches one that is not its own.
    pub fn open(path: Option<&Path>) -> io::Result<Store> {
        // SQLite takes an empty name for a file that it removes by itself.
        let path = path.unwrap_or(Path::new(""));
        let refuse = |why: &dyn std::fmt::Display| {
            io::Error::other(format!("cannot use the database {}: {why}", path.display()))
        };
        let mut connection = Connection::open(path).map_err(|error| refuse(&error))?;
        match seed(&mut connection).map_err(|error| refuse(&error))? {
            MARK => {}
            (id, format) if id == MARK.0 => {
                return Err(refuse(&format!("it has format {format}, from a newer version")));
            }
            _ => return Err(refuse(&"it belongs to another program")),
        }
        let best_sellers = best_sellers(&connection).map_err(|error| refuse(&error))?;
        Ok(Store { connection, best_sellers })
    }

    pub fn best_sellers(&self) -> &[String] {
        &self.best_sellers
    }

    /// Newest first.
    pub fn orders_of(&self, list: &List) -> Result<Value, AppError> {
        let mut customers =
            self.connection.prepare_cached("SELECT name FROM customers WHERE id = ?")?;
        let name: Option<String> =
            customers.query_row([list.customer], |row| row.get(0)).optional()?;
        let name = name.ok_or(AppError::NotFound("customer"))?;
        let sql = "SELECT id, customer, placed, state FROM orders WHERE customer = ? ORDER BY id DESC LIMIT ? OFFSET ?";
        let skipped = i64::from(list.page - 1) * i64::from(list.per_page);
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut orders: Vec<Value> = statement
            .query_map((list.customer, list.per_page + 1, skipped), order)?
            .collect::<Result<_, _>>()?;
        let next_page = (orders.len() > list.per_page as usize).then(|| list.page + 1);
        orders.truncate(list.per_page as usize);
        Ok(
            json!({ "customer": { "id": list.customer, "name": name }, "page": list.page, "next_page": next_page, "orders": orders }),
        )
    }

    pub fn order(&self, detail: &Detail) -> Result<Value, AppError> {
        let mut orders = self
            .connection
            .prepare_cached("SELECT id, customer, placed, state FROM orders WHERE id = ?")?;
        let mut order = orders
            .query_row([detail.order], order)
            .optional()?
            .ok_or(AppError::NotFound("order"))?;
        let mut items = self.connection.prepare_cached(
            "SELECT product, quantity, cents FROM items WHERE order_id = ? ORDER BY line",
        )?;
        let item = |row: &Row<'_>| {
            let (product, quantity, cents): (String, i64, i64) = row.try_into()?;
            Ok(json!({ "product": product, "quantity": quantity, "cents": cents }))
        };
        order["items"] =
            items.query_map([detail.order], item)?.collect::<Result<Vec<_>, _>>()?.into();
        Ok(order)
    }
}

/// Gives the database's mark.
fn seed(connection: &mut Connection) -> rusqlite::Result<(i64, i64)> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if !transaction.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? {
        transaction.execute_batch(include_str!("schema.sql"))?;
    }
    let mark = transaction.query_row(
        "SELECT * FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    transaction.commit().map(|()| mark)
}

fn best_sellers(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let sql =
        "SELECT product FROM items GROUP BY product ORDER BY sum(quantity) DESC, product LIMIT 3";
    connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
}

fn order(row: &Row<'_>) -> rusqlite::Result<Value> {
    let (id, customer, placed, state): (i64, i64, String, String) = row.try_into()?;
    Ok(json!({ "id": id, "customer": customer, "placed": placed, "state": state }))
}
