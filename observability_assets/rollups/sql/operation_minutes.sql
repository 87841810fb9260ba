-- Where each operation's time goes, and where failures begin.
WITH families AS (
    -- Only children known within the parent's minute count, so later data never changes a minute.
    SELECT
        parent.id, parent.component,
        count(*) AS children,
        count_if(child.component <> parent.component) AS remote_children,
        count_if(child.failed) AS failed_children,
        -- Children may overlap, so they cover neither more than their sum nor more than their extent.
        least(sum(child.duration_us), max(child.end_us) - min(child.start_us)) AS covered_us
    FROM recent AS parent
    JOIN recent AS child ON child.parent = parent.id AND minute_of(child.end_us) <= minute_of(parent.end_us)
    GROUP BY ALL
), work AS (
    SELECT
        span.*,
        span.failed AND coalesce(failed_children, 0) = 0 AS failed_first,
        -- A client span's own time is spent on the wire, and belongs to its call edge.
        CASE WHEN NOT coalesce(children = 1 AND remote_children = 1 AND (inner_span OR kind = 'client'), false)
            THEN greatest(duration_us - coalesce(covered_us, 0), duration_us * 0) END AS self_us
    FROM recent AS span
    LEFT JOIN families USING (id, component)
    WHERE end_us >= $from_us AND end_us < $to_us
)
SELECT
    minute_of(end_us) AS minute,
    component, service, location, operation,
    coalesce(kind IN ('client', 'producer'), false) AS outbound,
    count(*) AS spans,
    count_if(failed_first)::BIGINT AS failed_first,
    count(self_us) AS timed,
    median(self_us) AS self_us
FROM work
GROUP BY ALL
