-- Each event of a slice once, in order.
FROM (
    SELECT {columns}, segment FROM (SELECT *, hash({identity}) AS event FROM ({landed})) ANTI JOIN repeated USING (event)
    UNION ALL
    SELECT {columns}, segment FROM firsts
)
WHERE {slice}
ORDER BY {order}
