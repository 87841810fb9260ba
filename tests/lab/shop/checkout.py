"""Takes an order: prices it, charges the card, stores it, and queues its receipt."""

import os

import pricing
import requests
from cache import cache
from database import pool
from flask import request
from mailer import send_receipt
from web import create_app, customer

app = create_app("checkout")


@app.post("/orders")
def order():
    product_id, quantity = request.json["product_id"], int(request.json["quantity"])
    if not cache.set(f"order:{request.json['idempotency_key']}", 1, nx=True, ex=600):
        return {"error": "This order was already placed."}, 409
    with pool.connection() as connection, connection.cursor() as cursor:
        (price,) = cursor.execute("SELECT price FROM products WHERE id = %s", [product_id]).fetchone()
    total = pricing.total(price, quantity)
    charge = requests.post(f"{os.environ['PAYMENTS_URL']}/v1/charges", json={"amount": str(total)}, timeout=3)
    charge.raise_for_status()
    with pool.connection() as connection, connection.cursor() as cursor:
        (order_id,) = cursor.execute(
            "INSERT INTO orders (customer, product_id, quantity, total) VALUES (%s, %s, %s, %s) RETURNING id",
            [customer(), product_id, quantity, total],
        ).fetchone()
    send_receipt.delay(order_id)
    app.logger.info("Order %s placed", order_id)
    return {"id": order_id, "total": str(total)}, 201
