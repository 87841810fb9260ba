"""How much each kind of signal says about where a fault is."""

from observability_assets.signals.signal import Family, Signal

Kind = tuple[str, Family]

# Evidence of a fault in the component itself.
CAUSE = 1.0
# Evidence that it is affected, by itself or by something else.
SYMPTOM = 0.4
# It changed, but says little.
HINT = 0.15

WEIGHTS: dict[Kind, float] = {
    ("metric", Family.CPU): CAUSE,
    ("metric", Family.MEMORY): CAUSE,
    ("metric", Family.DISK): CAUSE,
    ("metric", Family.NETWORK): CAUSE,
    ("metric", Family.LIVENESS): CAUSE,
    ("metric", Family.LATENCY): SYMPTOM,
    ("metric", Family.ERRORS): SYMPTOM,
    ("metric", Family.TRAFFIC): HINT,
    ("metric", Family.OTHER): HINT,
    ("network_delay", Family.NETWORK): CAUSE,
    ("self_time", Family.LATENCY): SYMPTOM,
    ("failed_spans", Family.ERRORS): CAUSE,
    ("span_shape", Family.ERRORS): SYMPTOM,
    ("skipped_log", Family.ERRORS): CAUSE,
    ("error_log", Family.ERRORS): CAUSE,
}

# The most that one component's evidence takes away from another's.
EXPLAINED_AWAY = 0.8
# The score that names a cause.
LEAST_SCORE = 0.3


def kind_of(signal: Signal) -> Kind:
    return signal.detector, signal.family
