"""The connection to Redis."""

import os

from redis import Redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

cache = Redis.from_url(
    os.environ["REDIS_URL"], socket_timeout=1, socket_connect_timeout=1, retry=Retry(ConstantBackoff(0.05), 1)
)
