-- The first of each event, in order. Few events land twice, so only those whose hashes repeat are compared.
WITH landed AS NOT MATERIALIZED (
    SELECT *, hash({identity}) AS event FROM ({landed})
), repeated AS MATERIALIZED (
    SELECT event FROM landed GROUP BY event HAVING count(*) > 1
)
FROM (
    SELECT {columns}, segment FROM landed ANTI JOIN repeated USING (event)
    UNION ALL
    SELECT {columns}, segment FROM landed SEMI JOIN repeated USING (event)
    QUALIFY row_number() OVER (PARTITION BY {identity} ORDER BY segment, source, line) = 1
)
ORDER BY {order}
