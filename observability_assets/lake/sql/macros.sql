-- Epoch seconds, milliseconds, microseconds and nanoseconds do not overlap between the years 2000 and 2200.
CREATE OR REPLACE TEMP MACRO epoch_to_us(whole, number) AS CASE
    WHEN number >= 1e17 THEN coalesce(whole // 1000, TRY_CAST(number / 1e3 AS BIGINT))
    WHEN number >= 1e14 THEN TRY_CAST(number AS BIGINT)
    WHEN number >= 1e11 THEN TRY_CAST(number * 1e3 AS BIGINT)
    ELSE TRY_CAST(greatest(number, 0) * 1e6 AS BIGINT)
END;

-- A month is a name, or a number that cannot be the day.
CREATE OR REPLACE TEMP MACRO month_and_day(one, other) AS CASE
    WHEN one >= 'A' THEN month(try_strptime(replace(one || ' ', 'SEPT ', 'SEP '), ['%b ', '%B '])) || '-' || other
    WHEN other >= 'A' THEN month(try_strptime(replace(other || ' ', 'SEPT ', 'SEP '), ['%b ', '%B '])) || '-' || one
    WHEN TRY_CAST(one AS INTEGER) > 12 THEN other || '-' || one
    WHEN TRY_CAST(other AS INTEGER) > 12 OR one = other THEN one || '-' || other
END;

-- A date that ends in its year, as ISO 8601: 20 Dec 2026 09:15, Dec 20, 2026, and the forms of mail, Apache and `date`.
CREATE OR REPLACE TEMP MACRO year_first(text) AS list_transform(
    [regexp_extract(
        regexp_replace(upper(text), '^(.* \d\d?) (\d\d:[\d:.]+(?: \S+)?) (\d{4})$', '\1 \3 \2'),
        '^\[?(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? +)?([A-Z]+|\d\d?)(?:ST|ND|RD|TH)?[-/. ]+'
            || '([A-Z]+|\d\d?)(?:ST|ND|RD|TH)?[-/., ]+(\d{4})(?:(?:[ ,:@]+| AT )(\d\d?)(:\d\d)(:\d\d(?:[.,]\d+)?)?'
            || '[\s\x{202F}]*([AP]M)? *(?:(Z|UTC?|GMT)|(?:GMT|UTC)?([-+]\d\d(?::?\d\d)?)(?: \(.*\))?)?)?\]?$',
        ['one', 'other', 'year', 'hour', 'minute', 'second', 'half', 'utc', 'shift']
    )],
    lambda part: part.year || '-' || month_and_day(part.one, part.other) || CASE WHEN part.hour = '' THEN '' ELSE
        ' ' || CASE part.half
            WHEN '' THEN TRY_CAST(part.hour AS INTEGER)
            ELSE TRY_CAST(part.hour AS INTEGER) % 12 + if(part.half = 'PM', 12, 0)
        END || part.minute || if(part.second = '', ':00', replace(part.second, ',', '.'))
        || if(part.utc = '', part.shift, 'Z')
    END
)[1];

-- Day and month are never guessed. Zone abbreviations are refused: IST is three different zones. A time with no
-- zone is in the connection's.
CREATE OR REPLACE TEMP MACRO time_us(text) AS CASE
    WHEN TRY_CAST(text AS DOUBLE) IS NOT NULL THEN epoch_to_us(TRY_CAST(text AS BIGINT), TRY_CAST(text AS DOUBLE))
    WHEN regexp_full_match(text, '(?i)\d{4}[-/][-/\d]+([T ]+[\d:.,]+ ?(Z|UTC|GMT|[-+][\d:]+)?)?') THEN epoch_us(coalesce(
        TRY_CAST(text AS TIMESTAMPTZ),
        TRY_CAST(regexp_replace(replace(upper(text), ',', '.'), ' ([-+Z])', '\1') AS TIMESTAMPTZ)
    ))
    WHEN text IS NOT NULL THEN epoch_us(TRY_CAST(year_first(text) AS TIMESTAMPTZ))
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
