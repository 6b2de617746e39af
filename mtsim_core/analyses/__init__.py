"""What is worked out from a study's curves and distances, with a package for each analysis."""
