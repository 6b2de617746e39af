"""All that needs PyTorch. Import its modules only inside a function, after `extras.require("torch")`."""
