"""Signs that an agent is going nowhere. Levels are the rules' own, whatever the profile allows."""

from stepwatch.rules.alarms.gauge import MELTDOWN, entropy, meltdown_onset
from stepwatch.rules.alarms.listener import alarms, alarms_at
from stepwatch.rules.alarms.stalls import stall

__all__ = ["MELTDOWN", "alarms", "alarms_at", "entropy", "meltdown_onset", "stall"]
