"""What runs in mini-swe-agent's process.

That is another Python, 3.10 or later, with no stepwatch in it. So these files import only each
other and the standard library.
"""
