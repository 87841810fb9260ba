# Forgets what could not be known at the time that <urn:ontoscope:as-of> is corr:at.

# A plain statement goes with the observation that dates it.
DELETE { GRAPH ?g { ?s ?p ?o } }
WHERE {
    <urn:ontoscope:as-of> corr:at ?now .
    GRAPH ?g { [] corr:detectedAt ?known ; rdf:subject ?s ; rdf:predicate ?p ; rdf:object ?o }
    FILTER (?known > ?now)
} ;

# A dated fact goes whole.
DELETE { GRAPH ?g { ?fact ?p ?o } }
WHERE {
    <urn:ontoscope:as-of> corr:at ?now .
    GRAPH ?g { ?fact corr:detectedAt ?known ; ?p ?o }
    FILTER (?known > ?now)
} ;

# So does a component that only forgotten facts mentioned. The catalogue is always known.
DELETE { GRAPH ?g { ?component ?p ?o } }
WHERE {
    GRAPH ?g {
        ?component ops:name [] ; ?p ?o .
        FILTER NOT EXISTS { [] ?mentions ?component }
    }
    FILTER NOT EXISTS { GRAPH ?g { [] harvest:enricher "catalogue" } }
} ;

CLEAR DEFAULT
