"""The user's own git repository. Every git command on it starts here, through GitPython."""
