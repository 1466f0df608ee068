"""The pipeline is the one way from a record or an HTTP call to a decision.

Its callers are the relay, the API, a release and a backtest. Each wraps what it has in envelopes,
gets one immutable outcome for each, delivers those, and then shows them to the observers.
"""

from guardrail.pipeline.interfaces import Codec, Observer, Observers, Stage, TryAgainLaterError
from guardrail.pipeline.outcomes import Envelope, Outcome
from guardrail.pipeline.pipeline import Pipeline

__all__ = ["Codec", "Envelope", "Observer", "Observers", "Outcome", "Pipeline", "Stage"]
__all__ += ["TryAgainLaterError"]
