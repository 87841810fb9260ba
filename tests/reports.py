from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question, rank_window
from observability_assets.remediation.proposal import propose
from observability_assets.reports.composing import compose


def report_on(tenant, period, symptom=None):
    answer = rank_window(tenant, question := Question(comparison_of(period), symptom))
    return compose(tenant, question, answer, propose(tenant, answer, None))
