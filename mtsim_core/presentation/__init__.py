"""A study as sentences, tables, charts, a report and exports."""
