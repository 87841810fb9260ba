"""What a team already knows: runbooks, postmortems, tickets and confirmed incidents."""
