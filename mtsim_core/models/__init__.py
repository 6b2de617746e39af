"""One task's model behind one interface, whether mtsim fitted it or a user brought it."""
