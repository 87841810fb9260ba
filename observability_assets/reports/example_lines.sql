-- A component's last lines in one trace, or of the pattern with which a signal's summary ends.
SELECT time, component, left(message, 600) AS message
FROM logs
WHERE $name IN (component, service, node) AND epoch_us(time) >= $from_us AND epoch_us(time) < $to_us
    AND CASE
        WHEN $trace IS NOT NULL THEN trace_id = $trace
        ELSE ends_with($summary, ': ' || left(regexp_replace(left(message, 400), $variable, '#', 'g'), 200))
    END
ORDER BY time DESC, message
LIMIT $most
