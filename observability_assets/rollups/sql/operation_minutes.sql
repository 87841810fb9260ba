-- Where each operation's time goes, and where failures begin.
WITH families AS (
    -- Only children known within the parent's minute count, so later data never changes a minute.
    SELECT
        parent.id, parent.component,
        count(*) AS children,
        count_if(child.component <> parent.component) AS remote_children,
        count_if(child.failed) AS failed_children,
        max(child.service) FILTER (parent.peer IS NOT NULL AND child.component <> parent.component) AS callee,
        -- Children may overlap, so they cover neither more than their sum nor more than their extent.
        least(sum(child.duration_us), max(child.end_us) - min(child.start_us)) AS covered_us
    FROM recent AS parent
    JOIN recent AS child ON child.parent = parent.id AND minute_of(child.end_us) <= minute_of(parent.end_us)
    GROUP BY ALL
), attempts AS (
    -- A call that repeats one of its parent's that has failed is a retry.
    SELECT hash(parent, operation, peer) AS call, min(end_us) AS first_failure_us
    FROM recent
    WHERE failed AND kind IN ('client', 'producer') AND parent IS NOT NULL
    GROUP BY ALL
), messages AS (
    SELECT consumer.id, consumer.component, max(producer.service) AS producer, max(producer.end_us) AS sent_us
    FROM (SELECT *, unnest([sender, link]) AS message FROM recent WHERE kind = 'consumer') AS consumer
    JOIN recent AS producer ON producer.id = consumer.message AND producer.kind = 'producer'
    WHERE minute_of(producer.end_us) <= minute_of(consumer.end_us)
        AND producer.end_us >= consumer.end_us - look_back_us()
    GROUP BY ALL
), work AS (
    SELECT
        span.*, remote_children,
        span.failed AND coalesce(failed_children, 0) = 0 AS failed_first,
        start_us >= first_failure_us AS is_retry,
        greatest(start_us - sent_us, sent_us * 0) AS queued_us,
        coalesce(callee, producer) AS other,
        -- A client span's own time is spent on the wire, and belongs to its call edge. A receiver's is spent idle.
        CASE WHEN NOT coalesce(children = 1 AND remote_children = 1 AND (inner_span OR kind = 'client'), false)
            AND NOT coalesce(contains(peer, '"role":"receiver"'), false)
            THEN greatest(duration_us - coalesce(covered_us, 0), duration_us * 0) END AS self_us
    FROM recent AS span
    LEFT JOIN families USING (id, component)
    LEFT JOIN messages USING (id, component)
    LEFT JOIN attempts ON call = hash(parent, operation, peer)
    WHERE counted AND end_us >= $from_us AND end_us < $to_us
)
SELECT
    minute_of(end_us) AS minute,
    component, service, location, operation,
    coalesce(kind IN ('client', 'producer'), peer IS NOT NULL) AS outbound,
    peer,
    count(*) AS spans,
    count_if(failed_first)::BIGINT AS failed_first,
    count(self_us) AS timed,
    median(self_us) AS self_us,
    -- A request counts once, however often its trace comes back.
    count(DISTINCT trace) FILTER (NOT inner_span) AS requests,
    count(*) FILTER (failed_first AND coalesce(remote_children, 0) = 0) AS unanswered,
    count(*) FILTER (is_retry) AS retries,
    median(queued_us) AS queued_us,
    -- The service that answered, or that sent the message.
    max(other) AS other_service,
    -- How many took each power of two of microseconds, from 33 ms up.
    map_entries(histogram(floor(log2(greatest(self_us, 1)))::TINYINT) FILTER (self_us >= 32768)) AS self_times
FROM work
GROUP BY ALL
