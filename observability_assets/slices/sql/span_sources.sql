-- The spans that describe each unit: its own, those of the work that made a call, and the trace's first.
CREATE OR REPLACE TEMP TABLE span_sources AS
WITH near AS MATERIALIZED (
    FROM span_work WHERE trace IN (SELECT trace FROM span_units)
), work AS (
    FROM near
    WHERE NOT outbound AND visit IN (SELECT visit FROM span_units)
    QUALIFY row_number() OVER (PARTITION BY visit ORDER BY failed_first DESC, duration_us DESC, id) <= $max_spans
), sources AS (
    SELECT row, 0 AS distance, near.* FROM span_units JOIN near ON near.id = unit AND outbound
    UNION ALL
    SELECT row, (unit <> visit)::INTEGER, work.* FROM span_units JOIN work USING (visit)
    UNION ALL
    SELECT row, 2, near.* FROM span_units JOIN near USING (trace) WHERE is_request AND near.visit <> span_units.visit
)
SELECT row, distance, id, visit, call, outbound, failed, failed_first, duration_us FROM sources
