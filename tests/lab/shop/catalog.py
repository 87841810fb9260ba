"""Products. Names and prices are cached, and stock is always read from the database."""

import json

from cache import cache
from database import pool
from flask import Response
from redis import RedisError
from web import create_app

app = create_app("catalog")


@app.get("/products/<int:product_id>")
def product(product_id):
    with pool.connection() as connection, connection.cursor() as cursor:
        (stock,) = cursor.execute("SELECT stock FROM products WHERE id = %s", [product_id]).fetchone()
    return {**details(product_id), "in_stock": stock > 0}


def details(product_id):
    key = f"product:{product_id}"
    try:
        if cached := cache.get(key):
            return json.loads(cached)
        found = load(product_id)
        cache.set(key, json.dumps(found), ex=20)
    except RedisError as error:
        app.logger.warning("Cache unavailable, reading from the database: %s", error)
        return load(product_id)
    return found


def load(product_id):
    with pool.connection() as connection, connection.cursor() as cursor:
        name, price = cursor.execute("SELECT name, price FROM products WHERE id = %s", [product_id]).fetchone()
    return {"id": product_id, "name": name, "price": str(price)}


@app.get("/feed.csv")
def feed():
    """Every product, for price comparison sites. It keeps its connection until the client has read it all."""

    def pages():
        with pool.connection() as connection, connection.cursor("feed") as cursor:
            cursor.execute("SELECT id, name, price, description FROM products")
            while rows := cursor.fetchmany(200):
                yield "".join(",".join(map(str, row)) + "\n" for row in rows)

    return Response(pages(), mimetype="text/csv")
