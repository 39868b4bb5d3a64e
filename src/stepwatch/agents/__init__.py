"""How each agent is launched, hooked and found."""
