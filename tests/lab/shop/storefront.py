"""The public API. It calls the catalog and the checkout."""

import os

import requests
from cache import cache
from flask import request
from redis import RedisError
from web import CUSTOMER_HEADER, create_app, customer

app = create_app("storefront")


def call(method, url, **options):
    reply = requests.request(method, url, headers={CUSTOMER_HEADER: customer()}, timeout=8, **options)
    reply.raise_for_status()
    return reply.json()


@app.errorhandler(requests.RequestException)
def upstream_failed(error):
    app.logger.error("Upstream request failed: %s", error)
    return {"error": "Please try again later."}, 502


@app.get("/products/<int:product_id>")
def product(product_id):
    try:
        cache.set(f"last-viewed:{customer()}", product_id, ex=3600)
    except RedisError as error:
        app.logger.warning("Could not record the view: %s", error)
    return call("GET", f"{os.environ['CATALOG_URL']}/products/{product_id}")


@app.post("/orders")
def order():
    return call("POST", f"{os.environ['CHECKOUT_URL']}/orders", json=request.json), 201
