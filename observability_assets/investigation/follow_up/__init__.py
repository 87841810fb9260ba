"""Questions that people ask about an incident, answered from its evidence bundle."""
