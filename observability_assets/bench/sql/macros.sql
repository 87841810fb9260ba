-- A number from 0 to 1, always the same for the same arguments.
CREATE OR REPLACE TEMP MACRO draw(n, salt) AS (hash(n * 64 + salt) % 1000003) / 1000003;

-- Ten entrances call thirty services, which call sixty more.
CREATE OR REPLACE TEMP MACRO service_in(trace, tier) AS CASE tier
    WHEN 0 THEN trace % 10
    WHEN 1 THEN 10 + trace % 30
    WHEN 2 THEN 40 + trace % 60
    ELSE 40 + (trace + 7) % 30
END;

CREATE OR REPLACE TEMP MACRO service_name(service) AS 'service' || service;
CREATE OR REPLACE TEMP MACRO pod_name(service, replica) AS service_name(service) || '-7d9f8c6b5-' || (22222 + replica);
CREATE OR REPLACE TEMP MACRO node_name(service, replica) AS 'node' || (service + 13 * replica) % 50;
CREATE OR REPLACE TEMP MACRO replica_in(trace, tier, replicas) AS floor(draw(trace, tier) * replicas)::INTEGER;
CREATE OR REPLACE TEMP MACRO id_of(trace, place) AS md5((trace * 8 + place)::VARCHAR)[:16];

-- The planted fault: one service is short of CPU for the last five minutes.
CREATE OR REPLACE TEMP MACRO is_hit(service, us) AS service = 82 AND us >= 3300e6;
