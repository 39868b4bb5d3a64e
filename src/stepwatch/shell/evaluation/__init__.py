"""Works out what a command line would run, with its variables and pipes. Nothing of it is run."""
