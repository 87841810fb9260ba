-- A span is slow if it takes far longer than nine in ten of its operation's did in the baseline.
CREATE OR REPLACE TEMP MACRO slow_above(times) AS greatest(3 * times[1], 2 * times[2], times[1] + 10000);

CREATE OR REPLACE TEMP TABLE span_limits AS
SELECT
    series,
    slow_above(quantile_cont(self_us, [0.5, 0.9])) AS self_limit_us,
    slow_above(quantile_cont(duration_us, [0.5, 0.9]) FILTER (is_request)) AS request_limit_us
FROM span_work
WHERE NOT is_recent
GROUP BY ALL
