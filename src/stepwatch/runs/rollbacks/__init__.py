"""Takes the files back to a point, and the conversation with them."""
