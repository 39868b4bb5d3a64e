"""The hold: one frozen state, and one pure function that takes it from event to event.

`reduce.py` has that function, and `owner.py` keeps the state and carries out the effects. No other
file here does I/O.
"""
