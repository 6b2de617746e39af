"""The public functions and classes, which `mtsim_core` exports."""
