"""What was asked for: sources of data, named analyses, their runs and where those are stored."""
