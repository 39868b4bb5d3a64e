"""Signs that an agent is going nowhere. Levels are the rules' own, whatever the profile allows."""

from stepwatch.rules.alarms.stalls import stall
from stepwatch.rules.alarms.tool_entropy import MELTDOWN, entropy, meltdown_onset
from stepwatch.rules.alarms.tracker import alarms, alarms_at

__all__ = ["MELTDOWN", "alarms", "alarms_at", "entropy", "meltdown_onset", "stall"]
