"""Where work runs: on local cores, or on a Dask cluster."""
