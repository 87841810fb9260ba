# Where a component changes hands, ops:ownedBy is the team that has it at the time that <urn:ontoscope:owners> is corr:at.
DELETE { GRAPH ?g { ?component ops:ownedBy ?team } }
WHERE { GRAPH ?g { ?component ops:ownership [] ; ops:ownedBy ?team } } ;

INSERT { GRAPH ?g { ?component ops:ownedBy ?team } }
WHERE {
    <urn:ontoscope:owners> corr:at ?now .
    GRAPH ?g {
        ?component ops:ownership ?period .
        ?period ops:team ?team .
        OPTIONAL { ?period ops:validFrom ?from }
        OPTIONAL { ?period ops:validUntil ?until }
    }
    FILTER (COALESCE(?from <= ?now, true) && COALESCE(?now < ?until, true))
} ;

CLEAR DEFAULT
