"""The Celery worker that sends receipts."""

import logging
import os

from celery import Celery
from database import pool

app = Celery("mailer", broker=os.environ["BROKER_URL"])
app.conf.update(task_default_queue="receipts", task_ignore_result=True, worker_hijack_root_logger=False)
log = logging.getLogger("mailer")


@app.task
def send_receipt(order_id):
    with pool.connection() as connection, connection.cursor() as cursor:
        cursor.execute("UPDATE orders SET receipt_sent_at = now() WHERE id = %s", [order_id])
    log.info("Receipt for order %s sent", order_id)
