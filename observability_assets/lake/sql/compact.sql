-- Each event once, in order.
SELECT {columns}, segment FROM ({landed})
QUALIFY row_number() OVER (PARTITION BY {identity} ORDER BY segment, source, line) = 1
ORDER BY ALL
