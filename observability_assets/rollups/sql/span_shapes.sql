-- How many spans of each operation have each number of children and of log lines.
WITH lines AS MATERIALIZED (
    SELECT hash(trace_id) AS trace, hash(hash(trace_id), span_id) AS id, minute_of(epoch_us(time)) AS minute, count(*) AS lines
    FROM logs
    WHERE span_id IS NOT NULL AND epoch_us(time) >= $from_us - look_back_us() AND epoch_us(time) < $to_us
    GROUP BY ALL
), ended AS (
    SELECT *, minute_of(end_us) AS minute FROM recent WHERE counted AND end_us >= $from_us
), children AS (
    -- Only what is known within the span's minute counts, so later data never changes a minute.
    SELECT span.id, span.component, count(*) AS children
    FROM ended AS span
    JOIN recent AS child ON child.parent = span.id AND minute_of(child.end_us) <= span.minute
    GROUP BY ALL
), logged AS (
    SELECT span.id, span.component, sum(lines.lines) AS lines
    FROM ended AS span
    JOIN lines ON lines.id = span.id AND lines.minute <= span.minute
    GROUP BY ALL
), traces AS (
    SELECT trace, min(minute) AS first_line FROM lines GROUP BY ALL
)
SELECT
    minute, component, service, location, operation,
    least(coalesce(children, 0), 100)::INTEGER AS children,
    -- Where a whole trace has no lines, they were not collected.
    CASE WHEN first_line <= minute THEN least(coalesce(lines, 0), 100)::INTEGER END AS log_lines,
    count(*) AS spans
FROM ended
LEFT JOIN children USING (id, component)
LEFT JOIN logged USING (id, component)
LEFT JOIN traces USING (trace)
GROUP BY ALL
