"""Failures or slowness that some attribute values account for, such as one version or one customer."""

from observability_assets.detection.detector import Detector
from observability_assets.detection.signal import Family
from observability_assets.detection.weights import CAUSE, SYMPTOM
from ontology.vocabulary import E2E

DETECTOR = Detector(
    name="slice",
    # It needs the spans themselves, and not their rollups, so it runs when a window is ranked.
    detect=None,
    weights={Family.ERRORS: CAUSE, Family.LATENCY: SYMPTOM},
    ontology_class=E2E.ConfinedTrouble,
    source="traces",
    # The rollups have no attributes, so a report shows the signal's shares.
    chart=None,
)
