CREATE TABLE products (
    id integer PRIMARY KEY,
    name text NOT NULL,
    price numeric(8, 2) NOT NULL,
    stock integer NOT NULL,
    description text NOT NULL
);

CREATE TABLE orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer text NOT NULL,
    product_id integer NOT NULL,
    quantity integer NOT NULL,
    total numeric(10, 2) NOT NULL,
    receipt_sent_at timestamptz
);

-- The feed comes to 160 MB. Sockets can buffer 40, and a download that fits in them gives up its connection.
INSERT INTO products
SELECT n, 'Product ' || n, 5 + n % 40, 100, repeat('A fine product. ', 500)
FROM generate_series(1, 20000) AS n;

ANALYZE;
