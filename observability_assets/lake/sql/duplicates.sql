-- A row that was left out is a duplicate only if one like it was kept. Any other, lost or made up, upsets the balance.
SELECT coalesce(sum(landed - kept), 0)
FROM (
    SELECT count(*) FILTER (NOT is_kept) AS landed, count(*) FILTER (is_kept) AS kept
    FROM (
        SELECT hash({identity}) AS event, false AS is_kept FROM ({landed})
        UNION ALL
        SELECT hash({identity}), true FROM read_parquet($kept, hive_partitioning = false)
    )
    GROUP BY event
)
WHERE kept BETWEEN 1 AND landed
