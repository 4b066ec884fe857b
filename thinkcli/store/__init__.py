"""Everything that thinkcli keeps on disk, and the reading of users' files."""
