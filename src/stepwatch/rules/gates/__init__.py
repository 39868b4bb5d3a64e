"""What a call is about to do, by its text and by dry runs. Nothing here runs any of it."""
