"""Each command that works through a recording, as a function from a job to files."""
