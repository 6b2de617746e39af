"""Groups of alike tasks, and the outliers."""
