-- The spans that end in a slice of time, and the earlier ones of their traces.
FROM linked WHERE end_us >= $from_us AND end_us < $to_us
UNION ALL
FROM linked
SEMI JOIN (SELECT trace FROM linked WHERE end_us >= $from_us AND end_us < $to_us) USING (trace)
WHERE end_us >= $from_us - look_back_us() AND end_us < $from_us
