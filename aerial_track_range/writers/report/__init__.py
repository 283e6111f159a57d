"""What a run hands on: a summary of each object, maps of them, and one page about the flight."""
