"""The table of actions, the keys in force, and the list that is made from them."""
