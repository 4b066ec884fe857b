"""Lines, tables, JSON and reports, for pipes and terminals alike."""
