"""The models that mtsim fits."""
