-- How the requests that came from outside fared, for each route.
SELECT
    request_service AS service, route AS operation,
    count(*) FILTER (is_recent) AS requests,
    count(*) FILTER (is_recent AND failed) AS failed,
    count(*) FILTER (is_recent AND NOT failed AND duration_us > request_limit_us) AS slow,
    coalesce(avg(coalesce(failed OR duration_us > request_limit_us, false)::INTEGER) FILTER (NOT is_recent), 0) AS usual
FROM span_work
LEFT JOIN span_limits USING (series)
WHERE is_request
GROUP BY ALL
