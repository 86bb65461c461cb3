"""The code is psycopg2's, whose recipe runs a query. These calls reach libpq without a server."""

from psycopg2 import extensions

assert extensions.parse_dsn("postgresql://app:a%20b@db:5433/shop?sslmode=require") == {
    "user": "app",
    "password": "a b",
    "host": "db",
    "port": "5433",
    "dbname": "shop",
    "sslmode": "require",
}
assert extensions.adapt(["O'Neill", 3]).getquoted() == b"ARRAY['O''Neill',3]"
