"""What a study shows, in sections that the report, the dashboard, the workbook and a notebook all draw."""
