"""What a tenant's confirmed incidents add to an answer. With none, it adds nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from observability_assets.datasets.declaration import Input
from observability_assets.learning import versions
from observability_assets.learning.propagation import PROPAGATION, Rates, rates_in_use
from observability_assets.ranking import precedents
from observability_assets.ranking.causes import rank
from observability_assets.ranking.context import RankingContext
from observability_assets.ranking.precedents import Precedent, Precedents
from observability_assets.ranking.priors import PRIORS, promoted_lifts
from observability_assets.ranking.spreading import Outbreak
from resources.config.clock import Window
from resources.lake.reader import Reader

# What `experience_before` reads.
EXPERIENCE = (PRIORS, Input(precedents.DATASET).snapshot(), *PROPAGATION)


@dataclass(frozen=True)
class Experience:
    priors: Mapping[str, float] = field(default_factory=dict)
    # Any precedent may be told of. Only those of the version in use weigh in the ranking.
    precedents: Sequence[Precedent] = ()
    voters: Sequence[Precedent] = ()
    rates: Rates = field(default_factory=lambda: Rates([]))
    rates_rank: bool = False

    def advised(self, outbreak: Outbreak, plain: RankingContext) -> RankingContext:
        context, signals = replace(plain, priors=self.priors), outbreak.signals
        spreads = bool(self.rates) and self.rates_rank
        if not (self.voters or spreads):
            return context
        scores = {each.component.owner.name: each.score for each in rank(signals, context)}
        lifts = outbreak.lifts(list(scores), self.rates) if spreads else {}
        scores = {name: score * lifts.get(name, 1) for name, score in scores.items()}
        voted = precedents.lifts(precedents.signature_of(signals, plain), self.voters, scores)
        lifts |= {name: lift * lifts.get(name, 1) for name, lift in voted.items()}
        return replace(context, lifts=lifts)


def experience_before(reader: Reader, window: Window) -> Experience:
    """An incident is never its own precedent."""
    learnt = versions.stored(reader, precedents.DATASET, Precedents) or Precedents()
    version = learnt.in_use(versions.undone(reader, precedents.DATASET))
    earlier = [each for each in learnt.incidents if each.end <= window.start and each.known_at <= window.end]
    voters = [each for each in earlier if version and each.key in version.cases]
    return Experience(promoted_lifts(reader), earlier, voters, *rates_in_use(reader, window.start))
