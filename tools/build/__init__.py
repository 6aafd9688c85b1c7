"""What the build needs, the files that are derived from others, and the checks on the source."""
