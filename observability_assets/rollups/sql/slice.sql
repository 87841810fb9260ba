-- The spans that end in a slice of time, the earlier ones of their traces, and those that may have sent their messages.
FROM linked WHERE end_us >= $from_us AND end_us < $to_us
UNION ALL
FROM linked
WHERE end_us >= $from_us - look_back_us() AND end_us < $from_us
    AND (kind = 'producer' OR trace IN (SELECT trace FROM linked WHERE end_us >= $from_us AND end_us < $to_us))
