"""What a call is about to do, as far as its text tells. Nothing here runs any of it."""
