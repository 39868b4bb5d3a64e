"""What the agent says at the end of a turn, set against the verdict and the log."""

from stepwatch.rules.claims.judge import Claim, ClaimStatus, claim
from stepwatch.rules.claims.wording import ClaimKind, classify

__all__ = ["Claim", "ClaimKind", "ClaimStatus", "claim", "classify"]
