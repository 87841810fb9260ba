-- Epoch seconds, milliseconds, microseconds and nanoseconds do not overlap between the years 2000 and 2200.
CREATE OR REPLACE TEMP MACRO epoch_to_us(whole, number) AS CASE
    WHEN number >= 1e17 THEN coalesce(whole // 1000, TRY_CAST(number / 1e3 AS BIGINT))
    WHEN number >= 1e14 THEN TRY_CAST(number AS BIGINT)
    WHEN number >= 1e11 THEN TRY_CAST(number * 1e3 AS BIGINT)
    ELSE TRY_CAST(greatest(number, 0) * 1e6 AS BIGINT)
END;

-- Day and month are never guessed. Zone abbreviations are refused: IST is three different zones. A time with no
-- zone is in the connection's.
CREATE OR REPLACE TEMP MACRO time_us(text) AS CASE
    WHEN TRY_CAST(text AS DOUBLE) IS NOT NULL THEN epoch_to_us(TRY_CAST(text AS BIGINT), TRY_CAST(text AS DOUBLE))
    WHEN regexp_full_match(text, '(?i)\d{4}[-/][-/\d]+([T ]+[\d:.,]+ ?(Z|UTC|GMT|[-+][\d:]+)?)?') THEN epoch_us(coalesce(
        TRY_CAST(text AS TIMESTAMPTZ),
        TRY_CAST(regexp_replace(replace(upper(text), ',', '.'), ' ([-+Z])', '\1') AS TIMESTAMPTZ)
    ))
    -- Go and Java write the zone's name after its offset.
    ELSE epoch_us(TRY_CAST(regexp_replace(
        regexp_extract(text, '^(\d{4}-[-\d]+[T ][\d:.]+ ?(Z|[-+][\d:]+))( [A-Z]+|\[[\w/+-]+\])$', 1), ' ([-+])', '\1'
    ) AS TIMESTAMPTZ))
END;

CREATE OR REPLACE TEMP MACRO time_problem(text, us) AS CASE
    WHEN text IS NULL THEN 'no time'
    WHEN us IS NULL THEN 'time ' || to_json(left(text, 40)) || ' is neither ISO 8601 nor an epoch'
    WHEN us < getvariable('earliest_us') THEN 'time ' || to_json(text) || ' is before 2000'
    WHEN us > getvariable('latest_us') THEN 'time ' || to_json(text) || ' is in the future; check --timezone'
END;

-- The same for a time that may be left out.
CREATE OR REPLACE TEMP MACRO optional_time_problem(name, text) AS CASE
    WHEN text IS NOT NULL AND coalesce(time_us(text) NOT BETWEEN getvariable('earliest_us') AND 7258118400000000, true)
        THEN name || ' ' || to_json(left(text, 40)) || ' is not an ISO 8601 time or an epoch from 2000 to 2200'
END;

CREATE OR REPLACE TEMP MACRO moment(us) AS try(make_timestamptz(us));
