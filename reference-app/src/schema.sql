-- Format 1. The rows are made up, and the same every time.
PRAGMA application_id = 1414090831;
PRAGMA user_version = 1;

CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer INTEGER NOT NULL REFERENCES customers,
    placed TEXT NOT NULL,
    state TEXT NOT NULL
);
CREATE TABLE items (
    order_id INTEGER NOT NULL REFERENCES orders,
    line INTEGER NOT NULL,
    product TEXT NOT NULL,
    quantity INTEGER NOT NULL,
    cents INTEGER NOT NULL,
    PRIMARY KEY (order_id, line)
) WITHOUT ROWID;
CREATE INDEX orders_by_customer ON orders (customer, id);

WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
INSERT INTO customers SELECT i, 'Customer ' || i FROM n;

WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000)
INSERT INTO orders
SELECT i, (i - 1) % 1000 + 1, date('2026-01-01', '+' || (i / 40) || ' days'),
       CASE WHEN i > 11500 THEN 'paid' WHEN i % 37 = 0 THEN 'returned' ELSE 'delivered' END
FROM n;

WITH lines (line) AS (VALUES (1), (2), (3))
INSERT INTO items
SELECT id, line, 'product-' || ((id * id + line * 17) % 199 + 1), id % line + 1, (id * 31 + line * 7) % 90 * 100 + 199
FROM orders JOIN lines ON line <= id % 3 + 1;
