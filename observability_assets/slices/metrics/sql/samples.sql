-- One metric's samples in the baseline and the window, and a little before each, beside their neighbours in time.
CREATE OR REPLACE TEMP TABLE explained_samples AS
WITH points AS (
    SELECT
        period, component, node, resource, attributes, epoch(time) AS at_s,
        -- Deltas that share a time add up. Two readings of a level do not.
        CASE WHEN $is_delta THEN sum(value) ELSE max(value) END AS value
    FROM explained_rows
    WHERE split_part(metric, '{', 1) = $metric
    GROUP BY ALL
)
SELECT
    *,
    at_s - lag(at_s) OVER series AS since_s,
    lead(at_s) OVER series - at_s AS until_s,
    value - lag(value) OVER series AS rise
FROM points
WINDOW series AS (PARTITION BY period, component, node, resource, attributes ORDER BY at_s)
