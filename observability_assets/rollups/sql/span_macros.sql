-- A span is known when it ends. One that lasts over an hour is counted after an hour, so that a rollup
-- never needs more than the hour before.
CREATE OR REPLACE TEMP MACRO known_us(time, duration_us) AS
    epoch_us(time) + least(coalesce(duration_us, 0), 3600000000);
