"""What a Kubernetes cluster's own state shows to be wrong."""

from observability_assets.detection.detector import Detector
from observability_assets.detection.signal import OUTAGES, Family
from observability_assets.detection.weights import CAUSE
from ontology.vocabulary import K8S

DETECTOR = Detector(
    name="kubernetes",
    # The stage `kubernetes` reports its signals.
    detect=None,
    weights=dict.fromkeys((*OUTAGES, Family.NETWORK, Family.MEMORY, Family.DISK), CAUSE),
    ontology_class=K8S.Finding,
    source="kubernetes",
    chart=None,
    follows=("deployment", "config"),
)
